"""From a row's records to its line in a table, and the columns and notes that the tables share."""

from collections.abc import Iterable, Sequence
from statistics import fmean, median

from lowlight.evaluation.catalogue import Entry, catalogue
from lowlight.evaluation.comparison import gap_columns, mean_columns
from lowlight.evaluation.statistics import Sample, compare
from lowlight.evaluation.tables import NONE, Column, Line, number
from lowlight.studies.reproduction.records import Record, Rows
from lowlight.studies.reproduction.rows import LABELS

_TRAINING = ("gradients", "steps", "seconds")


def _metrics(protocol: Record) -> dict[str, str]:
    """The metric behind each column of a CSV."""
    return {"psnr": "psnr", "ssim": "ssim", "ssim_y": "ssim_y", "lpips": f"lpips_{protocol['lpips']}"}


def entries(protocol: Record) -> dict[str, Entry]:
    """How each of those is shown. With `lpips=none`, LPIPS is not."""
    known = catalogue()
    return {column: known[metric] for column, metric in _metrics(protocol).items() if metric in known}


def is_ablation(record: Record) -> bool:
    return record["config"].get("optimizer.name", record["row"]) != record["row"]


def _finished(own: Iterable[Record]) -> list[Record]:
    return [record for record in own if "diverged" not in record]


def samples_of(own: Iterable[Record], part: str = "per_image", picture: str | None = None) -> list[Sample]:
    """Of the runs that did not diverge; perhaps for one image alone."""
    return [Sample(r["seed"], r[part] if picture is None else {picture: r[part][picture]}) for r in _finished(own)]


def summary(label: str, own: list[Record], samples: list[Sample], baseline: Sequence[Sample] = ()) -> Line:
    line: Line = {
        "method": label,
        "seeds": sum(r["seed"] is not None for r in own),
        "diverged": len(own) - len(samples),
    }
    line |= compare(samples, baseline, _metrics(own[0]["protocol"]))
    seconds = [value for sample in samples for value in sample.values("seconds") or ()]
    return line | {"seconds_per_image": median(seconds) if seconds and label != LABELS["input"] else None}


def line_of(label: str, own: list[Record], baseline: list[Record]) -> Line:
    costs = [record["training"] for record in _finished(own) if "training" in record]
    line = summary(label, own, samples_of(own), samples_of(baseline))
    return line | {f"training_{key}": fmean(cost[key] for cost in costs) if costs else None for key in _TRAINING}


def score_columns(protocol: Record) -> dict[str, Column]:
    first: dict[str, Column] = {"method": lambda line: line["method"], "seeds": _seeds}
    return first | mean_columns(entries(protocol)) | {"s/image": number("seconds_per_image", ".3g")}


def _seeds(line: Line) -> str:
    seeds = str(line["seeds"] or NONE)
    return f"{seeds} ({line['diverged']} diverged)" if line["diverged"] else seeds


def compared_columns(protocol: Record) -> dict[str, Column]:
    """The scores, and their gaps to a baseline. Gaps between optimizers are small, and get one more digit."""
    gaps = {column: entry for column, entry in entries(protocol).items() if column != "ssim_y"}
    return score_columns(protocol) | gap_columns(gaps, more_digits=1)


def about(rows: Rows, protocol: Record) -> list[str]:
    budget, records = protocol["budget"], [record for own in rows.values() for record in own]
    machines = {
        "{device} (threads: {threads}, cells at once: {cells_at_once})".format(**r["provenance"]) for r in records
    }
    size = f"Budget: {budget['name']}."
    if budget["crop_to"]:
        size += f" Every image is cropped to a square of {budget['crop_to']} pixels."
    if budget["max_pairs"]:
        size += f" At most {budget['max_pairs']} training pairs are used."
    if budget["crop_to"] or budget["max_pairs"]:
        size += " These scores compare with no others."
    return [
        size,
        f"Scores are the mean ± standard deviation over seeds. Times are from {'; '.join(sorted(machines))}.",
    ]


TRAINING_COLUMNS = {
    title: number(f"training_{key}", ",.0f")
    for title, key in zip(("gradients", "steps", "training s"), _TRAINING, strict=True)
}
