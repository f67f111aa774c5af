"""Training samples that LOL lacks: well-lit images darkened by a camera model, shadows, nights, and clutter.

A sample's crop and its image's thumbnail must agree. So both are kept as one list of `Points`, and every change is a
function of a point's colour and place.
"""

from lowlight.data.relighting.crops import Relighting, RelitCrops

__all__ = ["Relighting", "RelitCrops"]
