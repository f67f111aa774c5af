"""One self-contained HTML page: tables, figures and, for a comparison, a slider for each image."""

import base64
import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import fill
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from tqdm import tqdm

from lowlight.evaluation.comparison import Rows
from lowlight.evaluation.figures import Captioned, as_png
from lowlight.evaluation.results import Result
from lowlight.evaluation.tables import Table
from lowlight.photos.reading import read_rgb
from lowlight.runs.outputs import check_ours, write_ours

MAX_PICTURES, MAX_SIDE = 50, 1200  # a row's worst; larger ones are shrunk
_CURVES = {
    "loss/total": "training loss",
    "validation/psnr": "validation PSNR (dB)",
    "validation/ssim": "validation SSIM",
}


def render_page(
    title: str, tables: Sequence[Table], figures: Sequence[Captioned], sliders: dict[str, Any] | None = None
) -> bytes:
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
    pages.filters["base64"] = lambda data: base64.b64encode(data).decode()
    template = pages.get_template("page.html")
    page = template.render(title=title, tables=tables, figures=figures, sliders=sliders, most=MAX_PICTURES)
    return page.encode(errors="backslashreplace")


def write_page(path: Path, table: Table, rows: Rows) -> None:
    """The page of `lowlight table`."""
    check_ours("table", path.parent, [path.name])
    images: dict[str, str] = {}
    shown = []
    for number, (label, row) in enumerate(rows.items()):
        firsts = {f"{name}: " if table.groups else "": own[0] for name, own in row.by_set.items()}
        pictures = [picture for prefix, first in firsts.items() for picture in _pictures(first, number, prefix, images)]
        shown.append({"label": label, "pictures": pictures})
    sliders = {"rows": [row for row in shown if row["pictures"]], "images": images}
    sources = [
        file for row in rows.values() for own in row.by_set.values() for file in own[0].folder.glob("pictures/**/*.png")
    ]
    write_ours("table", path.parent, {path.name: render_page(table.title, [table], _curves(rows), sliders)}, sources)


def _pictures(result: Result, row: int, prefix: str, images: dict[str, str]) -> Iterator[dict[str, Any]]:
    """Worst first. Rows share their inputs and references in `images`. `prefix` names the test set."""
    per_image, about = result.metrics["per_image"], result.metrics.get("metrics", {})
    scored = list(next(iter(per_image.values())))
    ranked = [name for name in scored if about.get(name, {}).get("better")]
    metric = "psnr" if "psnr" in scored else (ranked or scored)[0]
    sign = -1 if about.get(metric, {}).get("better") == "lower" else 1
    worst = sorted(per_image, key=lambda name: sign * (per_image[name][metric] or 0))[:MAX_PICTURES]
    for name in tqdm(worst, "pictures", leave=False, disable=None):
        path = result.folder / "pictures" / name
        if path.is_file() and path.resolve().is_relative_to(result.folder.resolve()):
            strip, width = read_rgb(path), read_rgb(result.folder / "enhanced" / name).shape[1]
            keys = [f"{kind}/{prefix}{name}" for kind in ("input", row, "reference")][: strip.shape[1] // width]
            images |= {
                key: _encoded(strip[:, i * width : (i + 1) * width]) for i, key in enumerate(keys) if key not in images
            }
            score = per_image[name][metric]
            yield {"name": prefix + name, "output": keys[1], "score": "" if score is None else f"{metric} {score:.2f}"}


def _encoded(pixels: np.ndarray) -> str:
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((MAX_SIDE, MAX_SIDE))
    image.save(file, "WEBP", lossless=True, method=1, quality=20)
    return "data:image/webp;base64," + base64.b64encode(file.getvalue()).decode()


def _curves(rows: Rows) -> list[Captioned]:
    """One figure, or none if no row has a history."""
    figure = Figure(figsize=(14, 4.5), layout="constrained")
    panels, handles = dict(zip(_CURVES, figure.subplots(1, len(_CURVES)), strict=True)), {}
    for colour, (label, row) in enumerate(rows.items()):
        for history in filter(None, (_history(result.folder) for result in row.results)):
            for key, axes in panels.items():
                if points := [(float(step["gradients"]), float(step[key])) for step in history if step.get(key)]:
                    [handles[label]] = axes.plot(
                        *zip(*points, strict=True), f".-C{colour % 10}", markersize=3, linewidth=1
                    )
                axes.set(xlabel="mini-batch gradients", ylabel=_CURVES[key])
    if not handles:
        return []
    labels = [fill(label.encode(errors="replace").decode(), 60).replace("$", r"\$") for label in handles]
    figure.legend(handles.values(), labels, loc="outside lower center", ncols=3, frameon=False)
    return [Captioned("curves", "Each run's loss and validation scores in its last stage.", as_png(figure))]


def _history(folder: Path) -> list[dict[str, str]]:
    path = folder / "history.csv"
    rows = list(csv.DictReader(path.read_text("utf-8").splitlines())) if path.exists() else []
    return [row for row in rows if row["stage"] == rows[-1]["stage"]]
