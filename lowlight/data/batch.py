"""What a loss is given."""

from dataclasses import dataclass, replace

from torch import Tensor


@dataclass(frozen=True)
class Batch:
    """Images are (n, 3, h, w), in [0, 1]."""

    low: Tensor
    reference: Tensor | None = None  # None for unpaired photos
    overview: Tensor | None = None  # a thumbnail of each crop's whole image, for a model that surveys
    places: Tensor | None = None  # (n, h, w, 2): where each pixel is in that thumbnail, as `grid_sample` takes it
    reference_overview: Tensor | None = None  # the thumbnail of the whole reference
    scene: Tensor | None = None  # from `data.relighting`: how much of each cell shows the scene, and not clutter

    @property
    def high(self) -> Tensor:
        if self.reference is None:
            raise ValueError("it needs references, and the photos are unpaired. Try loss=zero_reference")
        return self.reference

    def split(self, size: int) -> list["Batch"]:
        """Into batches of at most `size` samples."""
        parts = {name: part.split(size) for name, part in vars(self).items() if part is not None}
        return [replace(self, **dict(zip(parts, own, strict=True))) for own in zip(*parts.values(), strict=True)]
