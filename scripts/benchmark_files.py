"""Times every command as users run it, on an idle machine: `python scripts/benchmark_files.py [--only NAME ...]`.

It runs the lowlight of the current folder, so run it from a release's checkout to time that release. Options that it
does not know go to `lowlight enhance`: give `--weights` and `--model` to time a peer.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import av
import numpy as np
import skimage
import tifffile
from PIL import Image

_PHOTOS, _FRAMES = 4, 24
_SMALL, _LARGE, _VIDEO = (600, 400), (4000, 3000), (1920, 1080)
_CLASSICAL = ("lime", "npe", "dehz", "lr3m")
_CALLS = """import lowlight, numpy, PIL.Image
enhance, pixels = lowlight.Enhancer(), numpy.asarray(PIL.Image.open("{}"))
for _ in range({}): enhance(pixels)"""


def _lit(size: tuple[int, int], index: int = 0) -> np.ndarray:
    return np.roll(np.asarray(Image.fromarray(skimage.data.coffee()).resize(size)), 4 * index, axis=1)


def _dark(size: tuple[int, int], index: int = 0) -> np.ndarray:
    noise = 1.5 * np.random.default_rng(index).standard_normal((*size[::-1], 3), np.float32)
    return (_lit(size, index) / np.float32(6) + noise).clip(0, 255).astype(np.uint8)


def _write_inputs(folder: Path) -> None:
    for name, size, count in (("small", _SMALL, 15), ("large", _LARGE, 1), ("photos", _LARGE, _PHOTOS)):
        for side, make in (("low", _dark), ("high", _lit)):
            (folder / name / side).mkdir(parents=True)
            for index in range(count):
                Image.fromarray(make(size, 9 * index)).save(folder / name / side / f"{index}.jpg", quality=92)
    Image.fromarray(_dark(_VIDEO)).save(folder / "frame.jpg", quality=92)
    with av.open(folder / "film.mp4", "w") as file:
        stream = file.add_stream("libx264", 25, width=_VIDEO[0], height=_VIDEO[1])
        for index in range(_FRAMES):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(_dark(_VIDEO, index), "rgb24")))
        file.mux(stream.encode(None))
    # The least that makes a DNG: the pattern of its colour filters, its version, and its white level.
    pattern = [(33421, "H", 2, (2, 2), True), (33422, "B", 4, (0, 1, 1, 2), True)]
    tags = [*pattern, (50706, "B", 4, (1, 4, 0, 0), True), (50717, "H", 1, 4095, True)]
    sensor = (4095 * (_dark(_LARGE)[..., 1] / 255) ** 2.2).astype(np.uint16)
    tifffile.imwrite(folder / "raw.dng", sensor, photometric="cfa", extratags=tags, subfiletype=0)


def _cases(folder: Path, options: list[str]) -> dict[str, list[str]]:
    """Arguments for Python, by name. Some read what an earlier one of their kind wrote."""

    def command(words: str) -> list[str]:
        return ["-c", "from lowlight.cli import main; main()", *(w.replace("@", f"{folder}/") for w in words.split())]

    def enhance(source: str) -> list[str]:
        return [*command(f"enhance @{source} -o @out --overwrite"), *options]

    return {
        "import torch": ["-c", "import torch"],
        "enhance, one 600x400 photo": enhance("small/low/0.jpg"),
        "enhance, 15 such photos": enhance("small/low"),
        f"enhance, {_PHOTOS} JPEGs of 12 MP": enhance("photos/low"),
        f"enhance, {_PHOTOS} well-lit JPEGs of 12 MP": enhance("photos/high"),
        "enhance, a raw file of 12 MP": enhance("raw.dng"),
        f"enhance, {_FRAMES} frames of 1080p H.264": enhance("film.mp4"),
        **{f"method {name}, 600x400": enhance(f"small/low/0.jpg --method {name}") for name in _CLASSICAL},
        **{f"method {name}, 2 MP": enhance(f"frame.jpg --method {name}") for name in _CLASSICAL},
        "Enhancer, 50 calls at 600x400": ["-c", _CALLS.format(folder / "small/low/0.jpg", 50)],
        "Enhancer, 10 calls at 2 MP": ["-c", _CALLS.format(folder / "frame.jpg", 10)],
        "evaluate, 15 pairs, no LPIPS": command("evaluate @small --lpips none -o @scores"),
        "evaluate, then table": command("table @scores --html @report.html"),
        "score, 15 pairs": command("score @small/low @small/high"),
        "score, a pair of 12 MP, no LPIPS": command("score @large/low @large/high --lpips none"),
        "score, a pair of 12 MP": command("score @large/low @large/high"),
        "check, 15 pairs": command("check @small"),
        f"check, {_PHOTOS} pairs of 12 MP": command("check @photos"),
        "train, to the end of experiment=smoke": command("train experiment=smoke run_dir=@run"),
    }


def _measure(arguments: list[str]) -> str:
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    figures = f"{time.perf_counter() - started:6.1f} s  {usage.ru_maxrss / 1e6:4.1f} GB"
    return f"{figures}  (exit status {os.waitstatus_to_exitcode(status)})" if status else figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--only", nargs="+", default=[""], metavar="NAME", help="parts of the names of cases")
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        with ProcessPoolExecutor(1) as pool:  # or every command would inherit this process's peak of memory
            pool.submit(_write_inputs, Path(scratch)).result()
        for name, case in _cases(Path(scratch), options).items():
            if any(word in name for word in arguments.only):
                print(f"{name:42}{_measure(case)}", flush=True)


if __name__ == "__main__":
    main()
