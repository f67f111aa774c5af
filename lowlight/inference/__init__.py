"""Enhancing images, with a network or a classical method."""

from lowlight.inference.enhancer import Enhancer

__all__ = ["Enhancer"]
