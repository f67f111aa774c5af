"""Tables 2 and 3 and the ablations, from records alone."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median, stdev
from typing import Any

import numpy as np

from lowlight.studies.reproduction.records import Record, Rows
from lowlight.studies.reproduction.rows import ABLATIONS, DENOISERS, LABELS, REPORTED, REPORTED_DENOISING
from lowlight.studies.reproduction.statistics import paired_interval

Line = dict[str, Any]
Column = Callable[[Line], str]

_DIGITS = {"psnr": 2, "ssim": 3, "lpips": 3}
_REPORTED = tuple(f"reported_{key}" for key in (*_DIGITS, "seconds"))
_TRAINING = ("gradients", "steps", "seconds")
_NONE = "-"


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    lines: list[Line]  # plain numbers, as the CSV has them
    columns: dict[str, Column]  # how a reader sees them
    notes: list[str]

    @property
    def text(self) -> list[list[str]]:
        return [[column(line) for column in self.columns.values()] for line in self.lines]


def make_tables(rows: Rows) -> list[Table]:
    protocol = next(iter(rows.values()))[0]["protocol"]
    tables = [_table2(rows, protocol), _table3(rows, protocol), _ablations(rows, protocol)]
    return [table for table in tables if table.lines or table.name != "ablations"]


def _table2(rows: Rows, protocol: Record) -> Table:
    extra = [row for row, own in rows.items() if row not in (*LABELS, *DENOISERS) and not _is_ablation(own[0])]
    lines = [
        _line(LABELS.get(row, row), rows[row], rows.get("sadam", []) if row != "sadam" else [])
        | dict(zip(_REPORTED, REPORTED.get(row, [None] * 4), strict=True))
        for row in (*LABELS, *extra)
        if row in rows
    ]
    notes = [
        *_about(rows, protocol),
        "Rows of a seed share their start (the Retinex-Net row), their data order and a budget of "
        f"{protocol['budget']['gradients']:,} mini-batch gradients. Their training cost leaves the start's out.",
        "STNAdam-SGD and SAdam share their x track and their settings, so their gap measures the second track. "
        "The gaps of STNAdam-SAGA and STNAdam-SARAH measure the estimator.",
        _INTERVALS,
        _AS_REPORTED,
    ]
    columns = _score_columns(protocol) | _gap_columns("SAdam") | _TRAINING_COLUMNS | {"reported": _reported}
    return Table("table2", f"Table 2: {len(protocol['test_pictures'])} test pictures", lines, columns, notes)


def _table3(rows: Rows, protocol: Record) -> Table:
    lines, noise = [], protocol["noise"]
    for picture, name in protocol["showcase"].items():
        for part, sigma in (("per_image", 0), ("noisy", noise["sigma"])):
            for row in (row for row in DENOISERS if row in rows):
                scores = [{name: record[part][name]} for record in _finished(rows[row])]
                reported = REPORTED_DENOISING.get((picture.split()[0], row)) if part == "per_image" else None
                lines.append(
                    {"picture": picture, "noise": sigma}
                    | _summary(DENOISERS[row], rows[row], scores)
                    | dict(zip(_REPORTED, reported or [None] * 4, strict=True))
                )
    notes = [
        *_about(rows, protocol),
        f"Each method denoises. Added noise is Gaussian, in gray levels of the input, with seed {noise['seed']}.",
        "The paper names no files and no noise level: which pictures are Wardrobe and Doll is our reading.",
        _AS_REPORTED,
    ]
    where: dict[str, Column] = {"picture": lambda line: line["picture"], "noise": lambda line: f"{line['noise']:g}"}
    return Table(
        "table3", "Table 3: denoising", lines, where | _score_columns(protocol) | {"reported": _reported}, notes
    )


def _ablations(rows: Rows, protocol: Record) -> Table:
    base = [record for record in rows.get("stnadam_sarah", []) if record["seed"] == 0]
    lines = [_line(ABLATIONS.get(row, row), own, base) for row, own in rows.items() if _is_ablation(own[0])]
    lines = [_line("STNAdam-SARAH", base, []), *lines] if lines and base else lines
    columns = _score_columns(protocol) | _gap_columns("STNAdam-SARAH") | _TRAINING_COLUMNS
    return Table(
        "ablations", "Ablations of STNAdam-SARAH, on seed 0", lines, columns, [*_about(rows, protocol), _INTERVALS]
    )


def _is_ablation(record: Record) -> bool:
    return record["config"].get("optimizer.name", record["row"]) != record["row"]


def _finished(own: Iterable[Record]) -> list[Record]:
    return [record for record in own if "diverged" not in record]


def _values(pictures: dict[str, dict[str, float]], metric: str) -> list[float]:
    """Empty unless every picture has the metric. LPIPS goes by its backbone, of which a table has one."""
    keys = (metric, f"{metric}_vgg", f"{metric}_alex")
    values = [scores[key] for _, scores in sorted(pictures.items()) for key in keys if key in scores]
    return values if len(values) == len(pictures) else []


def _summary(label: str, own: list[Record], scores: Sequence[dict[str, dict[str, float]]]) -> Line:
    line: Line = {"method": label, "seeds": sum(r["seed"] is not None for r in own), "diverged": len(own) - len(scores)}
    for metric in _DIGITS:
        values = [_values(pictures, metric) for pictures in scores]
        means = [fmean(row) for row in values] if all(values) else []
        line |= {metric: fmean(means) if means else None, f"{metric}_spread": stdev(means) if means[1:] else None}
    seconds = [value for pictures in scores for value in _values(pictures, "seconds")]
    return line | {"seconds_per_image": median(seconds) if seconds and label != LABELS["input"] else None}


def _line(label: str, own: list[Record], baseline: list[Record]) -> Line:
    finished = _finished(own)
    line = _summary(label, own, [record["per_image"] for record in finished])
    pairs = [(a, b) for a in finished for b in _finished(baseline) if a["seed"] in (None, b["seed"])]
    for metric in _DIGITS:
        values = [[_values(record["per_image"], metric) for record in pair] for pair in pairs]
        known = bool(values) and all(map(all, values))
        gap = paired_interval(-np.diff(values, axis=1)[:, 0]) if known else (None, None)
        line |= {f"{metric}_gap": gap[0], f"{metric}_gap_margin": gap[1]}
    costs = [record["training"] for record in finished if "training" in record]
    return line | {f"training_{key}": fmean(cost[key] for cost in costs) if costs else None for key in _TRAINING}


def _number(key: str, form: str) -> Column:
    return lambda line: _NONE if line[key] is None else format(line[key], form)


def _plus_minus(key: str, margin: str, digits: int, sign: str = "") -> Column:
    def show(line: Line) -> str:
        value = _number(key, f"{sign}z.{digits}f")(line)
        return value if line[margin] is None else f"{value} ± {line[margin]:.{digits}f}"

    return show


def _score_columns(protocol: Record) -> dict[str, Column]:
    titles = {"psnr": "PSNR", "ssim": "SSIM", "lpips": f"LPIPS-{protocol['lpips']}".removesuffix("-none")}
    return {
        "method": lambda line: line["method"],
        "seeds": lambda line: f"{line['seeds'] or _NONE}" + f" ({line['diverged']} diverged)" * bool(line["diverged"]),
        **{titles[key]: _plus_minus(key, f"{key}_spread", digits) for key, digits in _DIGITS.items()},
        "s/image": _number("seconds_per_image", ".3g"),
    }


def _gap_columns(baseline: str) -> dict[str, Column]:
    return {
        f"{key.upper()} - {baseline}": _plus_minus(f"{key}_gap", f"{key}_gap_margin", digits + 1, "+")
        for key, digits in _DIGITS.items()
    }


def _reported(line: Line) -> str:
    forms = zip(_REPORTED, (".2f", ".3f", ".3f", ".2e"), strict=True)
    return " / ".join(format(line[key], form) for key, form in forms if line[key] is not None) or _NONE


def _about(rows: Rows, protocol: Record) -> list[str]:
    budget, records = protocol["budget"], [record for own in rows.values() for record in own]
    machines = {
        "{device} (threads: {threads}, cells at once: {cells_at_once})".format(**r["provenance"]) for r in records
    }
    limits = []
    if budget["crop_to"]:
        limits.append(f"Every picture is cropped to a square of {budget['crop_to']} pixels")
    if budget["max_pairs"]:
        limits.append(f"At most {budget['max_pairs']} training pairs are used")
    return [
        f"Budget: {budget['name']}."
        + "".join(f" {limit}." for limit in limits)
        + " These scores compare with no others." * bool(limits),
        f"Scores are the mean ± standard deviation over seeds. Times are from {'; '.join(sorted(machines))}.",
    ]


_TRAINING_COLUMNS = {
    title: _number(f"training_{key}", ",.0f")
    for title, key in zip(("gradients", "steps", "training s"), _TRAINING, strict=True)
}
_INTERVALS = (
    "A difference is paired by seed and picture, ± the half-width of its 95% interval: where that spans 0, the gap "
    "may be noise. With one seed the interval covers the choice of pictures only."
)
_AS_REPORTED = "Reported: the paper's PSNR / SSIM / LPIPS / seconds, by a protocol that it does not state."
