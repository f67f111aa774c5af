"""The one reader and writer of image files."""

import io
import os
import re
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from lowlight.errors import LowlightError, first_line
from lowlight.files import write_atomically

SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}


def is_stray(name: str) -> bool:
    """What macOS, Jupyter and network drives leave in folders."""
    return name.startswith(".") or name in ("__MACOSX", "@eaDir")


def list_images(folder: Path) -> list[Path]:
    """The images in a folder and below it, with 9.png before 10.png."""
    if not folder.is_dir():
        raise LowlightError(f"{folder}: no such folder")
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not is_stray(name)]
        found += [Path(parent, name) for name in names if not is_stray(name) and Path(name).suffix.lower() in SUFFIXES]
    if not found:
        raise LowlightError(f"{folder} holds no images ({', '.join(sorted(SUFFIXES))})")
    return sorted(found, key=lambda path: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)), path))


def read_rgb(path: Path) -> np.ndarray:
    """An image as upright (h, w, 3) 8-bit RGB, without its alpha."""
    try:
        with Image.open(path) as file:
            image = ImageOps.exif_transpose(file)
        if image.mode in ("I", "F"):
            raise ValueError("it has 32 bits a channel; save it with 8 or 16")
        if image.mode.startswith("I;16"):  # Pillow's own conversion would clip at 255
            image = Image.fromarray((np.asarray(image) / 257).round().astype(np.uint8))
        return np.array(image.convert("RGBA" if image.has_transparency_data else "RGB"))[..., :3].copy()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise LowlightError(f"cannot read {path}: {first_line(error)}") from error


def write_png(path: Path, pixels: np.ndarray) -> None:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=3)
    write_atomically(path, buffer.getvalue())


def to_tensor(pixels: np.ndarray, device: torch.device | str = "cpu") -> Tensor:
    """8-bit (h, w, c) or (n, h, w, c) pixels as (n, c, h, w) floats in [0, 1]."""
    return torch.tensor(pixels, device=device).view(-1, *pixels.shape[-3:]).permute(0, 3, 1, 2) / 255


def to_pixels(image: Tensor) -> np.ndarray:
    """A (1, c, h, w) image as 8-bit (h, w, c) pixels, clipped and rounded."""
    return (image[0].permute(1, 2, 0).nan_to_num(0).clamp(0, 1) * 255).round().byte().contiguous().cpu().numpy()
