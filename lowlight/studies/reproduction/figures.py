"""The paper's Figures 2, 3, 6 and 7 from the cells' images, and validation curves from their records."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from lowlight.evaluation.figures import Captioned, as_png
from lowlight.photos.reading import read_rgb
from lowlight.studies.reproduction.dataset import busiest_square
from lowlight.studies.reproduction.records import Rows, protocol_of
from lowlight.studies.reproduction.rows import ABLATIONS, DENOISERS, LABELS

ADJUSTED_WHITE = 3  # the adjusted illumination that is drawn as white

_OPTIMIZERS = ("sadam", "snadam", "stnadam_sgd", "stnadam_saga", "stnadam_sarah")
_CLOSE_UPS = ("input", "lime_denoised", "lr3m", "lr3m_stnadam_sarah", "retinex_net", "stnadam_sarah")
_CLOSE_UP, _ACROSS = 160, 7

Panel = tuple[str, np.ndarray | None]


def make_figures(rows: Rows, folder: Path) -> Iterator[Captioned]:
    """Images are those of each row's first seed. A figure is left out if `folder` has none of its images."""
    showcase = list(protocol_of(rows)["showcase"])

    def load(row: str, index: int, kind: str = "low", layer: str = "enhanced") -> np.ndarray | None:
        seed = rows[row][0]["seed"] if row in rows else None
        path = folder / ("methods" if seed is None else f"seed{seed}") / row / f"{index}-{kind}-{layer}.png"
        return read_rgb(path) if path.exists() else None

    side_by_side: list[Panel] = []
    close_ups: list[Panel] = []
    layers: list[Panel] = []
    for index in range(len(showcase)):
        reference = load("input", index, "high")
        side_by_side += [(label, load(row, index)) for row, label in LABELS.items() if row in rows]
        side_by_side.append(("Reference", reference))
        side_by_side += [("", None)] * (-len(side_by_side) % _ACROSS)  # each image starts a line
        square = np.s_[:, :] if reference is None else busiest_square(reference, _CLOSE_UP)
        for kind, note in (("low", ""), ("noisy", ", added noise")):
            whole = [((LABELS | DENOISERS)[row] + note, load(row, index, kind)) for row in _CLOSE_UPS]
            whole.append(("Reference", reference))
            close_ups += [(title, None if pixels is None else pixels[square]) for title, pixels in whole]
        for layer, symbol, kind in (("reflectance", "R", "low"), ("illumination", "L", "high")):
            layers += [
                ("Input" if kind == "low" else "Reference", load("input", index, kind)),
                (f"STNAdam-SARAH: {symbol} of the input", load("stnadam_sarah", index, "low", layer)),
                (f"STNAdam-SARAH: {symbol} of the reference", load("stnadam_sarah", index, "high", layer)),
                (f"LIME: {symbol} of the input", load("lime", index, "low", layer)),
            ]
    by_optimizer = [
        (f"{LABELS[row]}: {title}", load(row, 0, "low", layer))
        for layer, title in (("reflectance", "R"), ("adjusted", "adjusted L"), ("enhanced", "result"))
        for row in _OPTIMIZERS
    ]
    both = " and ".join(showcase)
    for name, caption, panels, columns in (
        ("figure2", f"Figure 2: every method on {both}.", side_by_side, _ACROSS),
        ("figure3", f"Figure 3: denoising, in close-ups of {both}.", close_ups, len(_CLOSE_UPS) + 1),
        ("figure6", "Figure 6: reflectance (R) and illumination (L), against LIME's.", layers, 4),
        (
            "figure7",
            f"Figure 7: layers by optimizer, on {showcase[0]}. In L, white is {ADJUSTED_WHITE}.",
            by_optimizer,
            5,
        ),
    ):
        if any(pixels is not None for _, pixels in panels):
            yield Captioned(name, caption, _grid(panels, columns))
    if any(record.get("validation", [])[1:] for own in rows.values() for record in own):
        yield Captioned(
            "curves", "Validation scores in fine-tuning: a line for each run that was validated.", _curves(rows)
        )
    if any(record.get("errors") for own in rows.values() for record in own):
        yield Captioned(
            "errors", "Each estimator's squared error, over a plain batch's. Restarts lie at the foot.", _errors(rows)
        )


def _grid(panels: Sequence[Panel], columns: int) -> bytes:
    height, width = next(pixels.shape[:2] for _, pixels in panels if pixels is not None)
    count, inches = len(panels) // columns, 16 / columns
    figure = Figure(figsize=(16, count * (inches * min(2, height / width) + 0.3)))
    tall = figure.get_figheight() / count - 0.3
    figure.subplots_adjust(0, 0, 1, 1 - 0.3 / figure.get_figheight(), 0.01, 0.3 / tall)
    for axes, (title, pixels) in zip(figure.subplots(count, columns).flat, panels, strict=True):
        axes.set_axis_off()
        axes.set_title(title if pixels is not None or not title else f"{title}: missing", fontsize=11, pad=3)
        if pixels is not None:
            axes.imshow(pixels, interpolation="nearest" if width <= _CLOSE_UP else "auto")
    return as_png(figure)


def _curves(rows: Rows) -> bytes:
    figure = Figure(figsize=(12, 7), layout="constrained")
    grid = figure.subplots(2, 2, sharex="col", sharey="row")
    starts = {record["seed"]: record["validation"] for record in rows.get("retinex_net", [])}
    tuned = [row for row in LABELS if row in rows and row != "retinex_net" and rows[row][0]["seed"] is not None]
    for (i, j), axes in np.ndenumerate(grid):
        metric, cost = ("psnr", "ssim")[i], ("gradients", "steps")[j]
        for colour, row in enumerate(tuned):
            validated = [record for record in rows[row] if record.get("validation")]
            for record in validated:
                curve = starts.get(record["seed"], []) + record["validation"]
                style = "--" if row == "stnadam_sgd" else "-"  # it may lie right on SAdam's
                label = LABELS[row] if record is validated[0] else None
                axes.plot([p[cost] for p in curve], [p[metric] for p in curve], f".{style}C{colour}", label=label)
        axes.set(xlabel=cost, ylabel=f"validation {metric.upper()}")
        axes.label_outer()
    grid[0, 0].legend(fontsize="small")
    return as_png(figure)


def _errors(rows: Rows) -> bytes:
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    colours: dict[str, int] = {}
    for row, label in (LABELS | ABLATIONS).items():
        for record in (record for record in rows.get(row, []) if record.get("errors")):
            points = [(p["gradients"], max(1e-3, p["error"] / (p["batch_error"] or 1))) for p in record["errors"]]
            colour = colours.setdefault(record["config"]["optimizer.name"], len(colours))
            axes.semilogy(*zip(*points, strict=True), f"o{'-' if row in LABELS else ':'}C{colour}", label=label)
    axes.axhline(1, color="gray", linewidth=0.8)
    axes.set(xlabel="gradients", ylabel="squared error, over a plain batch's")
    figure.legend(loc="outside right center", fontsize="small")
    return as_png(figure)
