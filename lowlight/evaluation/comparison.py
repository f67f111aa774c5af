"""`lowlight table`: any runs and evaluations side by side."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from lowlight.data.checks import LEAKS
from lowlight.errors import LowlightError
from lowlight.evaluation.catalogue import Entry, catalogue
from lowlight.evaluation.results import Result, check_metrics, find_results
from lowlight.evaluation.rows import Row, group_rows
from lowlight.evaluation.statistics import compare
from lowlight.evaluation.tables import INTERVALS, NONE, Column, Line, Table, number, plus_minus

Rows = Mapping[str, Row]

_ARROWS = {"higher": " ↑", "lower": " ↓", None: ""}
_COSTS = {"parameters": ("parameters", ",.0f"), "gmacs": ("GMACs", ".3g"), "seconds": ("s/picture", ".3g")}
_GAPS_BY_DEFAULT = 2  # metrics, from the first: more would crowd a page. The CSV has all.
_USUAL = ("psnr", "ssim", "lpips_vgg", "lpips_alex")  # what papers give for each of several test sets


def compare_folders(
    folders: Sequence[Path], baseline: str | None = None, metrics: Sequence[str] | None = None
) -> tuple[Table, Rows]:
    """A line for each method, with the columns of each test set side by side.

    `baseline` is a row's name, a part of it, or one of its folders. By default it is the first row.
    """
    results, unfinished = find_results(folders)
    check_metrics(results)
    rows = group_rows(results)
    base, sets = _find_row(rows, baseline), list(dict.fromkeys(name for row in rows.values() for name in row.by_set))
    _check_scored(results, metrics or ())
    lines: list[Line] = [{"row": label, "seeds": _seeds(row)} for label, row in rows.items()]
    columns: dict[str, Column] = {"row": lambda line: line["row"]}
    if any(line["seeds"] for line in lines):
        columns["seeds"] = lambda line: str(line["seeds"] or NONE)
    with_gaps = len(rows) > 1 and (len(sets) == 1 or baseline is not None)
    best: set[tuple[int, str]] = set()
    groups: dict[str, str] = {}
    for name in sets:
        prefix = f"{name} " if sets[1:] else ""
        entries = _entries([result for row in rows.values() for result in row.by_set.get(name, ())], metrics)
        for line, (label, row) in zip(lines, rows.items(), strict=True):
            own, others = ([result.sample for result in each.by_set.get(name, ())] for each in (row, rows[base]))
            line |= compare(own, [] if label == base else others, {prefix + metric: metric for metric in entries})
        if sets[1:] and not metrics:
            entries = {metric: entries[metric] for metric in _USUAL if metric in entries} or entries
        shown = {
            prefix + key: entry.model_copy(update={"title": prefix + (entry.title or key)})
            for key, entry in entries.items()
        }
        added = mean_columns(shown)
        best |= {(index, title) for title, key in zip(added, shown, strict=True) for index in _best(lines, key, shown)}
        if with_gaps:
            added |= gap_columns(shown if metrics else dict(list(shown.items())[:_GAPS_BY_DEFAULT]))
        columns |= added
        groups |= dict.fromkeys(added, name) if sets[1:] else {}
    for line, row in zip(lines, rows.values(), strict=True):
        line |= _costs(row, timed=len(sets) == 1) | {"settings": row.settings}
    columns |= {title: number(key, form) for key, (title, form) in _COSTS.items() if any(line[key] for line in lines)}
    notes = _notes(rows, base if with_gaps else None, columns, unfinished)
    return Table("table", _title(rows, sets), lines, columns, notes, best, groups), rows


def _title(rows: Rows, sets: Sequence[str]) -> str:
    sizes = []
    for name in sets:
        first = next(row.by_set[name][0].metrics for row in rows.values() if name in row.by_set)
        kind = f"synthetic {first['scored_on']}" if first.get("synthetic") else first["scored_on"]
        size = f"{len(first['per_image'])} {kind} images"
        sizes.append(f"{name}: {size}" if sets[1:] else size)
    return ", ".join(sizes)


def _seeds(row: Row) -> int:
    return len({result.sample.seed for result in row.results} - {None})


def _best(lines: Sequence[Line], key: str, entries: Mapping[str, Entry]) -> list[int]:
    """The lines that win, to the digits shown. A score without a rival wins nothing."""
    entry = entries[key]
    values = {index: round(line[key], entry.digits) for index, line in enumerate(lines) if line[key] is not None}
    if entry.better is None or len(values) < 2:
        return []
    top = max(values.values()) if entry.better == "higher" else min(values.values())
    return [index for index, value in values.items() if value == top]


def mean_columns(entries: Mapping[str, Entry]) -> dict[str, Column]:
    """Each metric's mean and spread, for lines that `statistics.compare` made."""
    return {
        (entry.title or name) + _ARROWS[entry.better]: plus_minus(name, f"{name}_spread", entry.digits)
        for name, entry in entries.items()
    }


def gap_columns(entries: Mapping[str, Entry], more_digits: int = 0) -> dict[str, Column]:
    """Each metric's gap to the baseline with its margin, for the same lines."""
    return {
        f"{entry.title or name} gap": plus_minus(f"{name}_gap", f"{name}_gap_margin", entry.digits + more_digits, "+")
        for name, entry in entries.items()
    }


def _entries(results: Sequence[Result], wanted: Sequence[str] | None) -> dict[str, Entry]:
    """A result describes its own metrics, so a table needs no config folder."""
    described: dict[str, Any] = {
        name: about for result in results for name, about in result.metrics.get("metrics", {}).items()
    }
    known = {name: Entry(**about) for name, about in described.items()} | catalogue()
    scored = _scored(results)
    usual = [name for name in scored if any(result.metrics.get(name) is not None for result in results)]
    names = wanted or sorted(usual, key=lambda name: known.get(name, Entry()).order)
    return {name: known.get(name, Entry()) for name in names if name in scored}


def _scored(results: Sequence[Result]) -> list[str]:
    return list({name: None for result in results for own in result.metrics["per_image"].values() for name in own})


def _check_scored(results: Sequence[Result], wanted: Sequence[str]) -> None:
    for name in set(wanted) - set(scored := _scored(results)):
        raise LowlightError(f"--metrics: none of these has {name}. They have {', '.join(scored)}")


def _find_row(rows: Rows, wanted: str | None) -> str:
    if wanted is None:
        return next(iter(rows))
    for fits in (
        lambda label: wanted in (label, rows[label].settings),
        lambda label: any(result.folder.resolve() == Path(wanted).resolve() for result in rows[label].results),
        lambda label: wanted in label.split() or wanted in label.replace("=", " ").split(),
        lambda label: wanted in rows[label].settings.split() + rows[label].settings.replace("=", " ").split(),
    ):
        if len(found := list(filter(fits, rows))) == 1:
            return found[0]
    raise LowlightError(f"--baseline: {wanted} does not name one row. They are: {'; '.join(rows)}")


def _costs(row: Row, timed: bool) -> Line:
    """Seconds depend on the images, and so are only for a table of one test set."""
    stored = {key: [own for result in row.results if (own := result.metrics.get(key)) is not None] for key in _COSTS}
    costs = {key: median(values) if values else None for key, values in stored.items()}
    return costs if timed else costs | {"seconds": None}


def _notes(rows: Rows, base: str | None, titles: Collection[str], unfinished: Sequence[Path]) -> list[str]:
    results, notes = [result for row in rows.values() for result in row.results], []
    if any(_seeds(row) > 1 for row in rows.values()):
        notes.append("Scores are the mean ± standard deviation over seeds.")
    if base is not None:
        notes.append(f"Gaps are to {base}, on the seeds that both have. {INTERVALS}")
    if any("GT mean" in title for title in titles):
        notes.append("With GT mean, an output is first scaled to its reference's brightness, which no user has.")
    if "GMACs" in titles:
        notes.append("GMACs are billions of multiply-adds, for 600x400 pixels.")
    if "s/picture" in titles:
        timed = [result.metrics["environment"] for result in results if result.metrics.get("seconds")]
        machines = sorted({"{device} (threads: {threads}, {precision})".format(**own) for own in timed})
        notes.append(f"Seconds are an image's median, on {'; '.join(machines)}.")
    for place, (label, row) in enumerate(rows.items(), 1):
        if label != row.settings and not row.results[0].name:
            notes.append(f"In full, row {place} is {row.settings}.")
        fewer = {name: len(own) for name, own in row.by_set.items() if len(own) < _seeds(row)}
        notes += [f"On {name}, {label} has only {count} of its seeds." for name, count in fewer.items()]
    for label, row in rows.items():
        stored = [warning for result in row.results for warning in result.metrics.get("warnings", ())]
        for name, own in row.by_set.items():
            leaks = [leak for result in own for leak in LEAKS if leak in result.metrics.get("data_problems", ())]
            stored += [f"{leak} ({name})" if len(row.by_set) > 1 else leak for leak in leaks]
        notes += [f"Warning, for {label}: {warning}." for warning in dict.fromkeys(stored)]
    if unfinished:
        notes.append(f"Left out, since they have not finished: {', '.join(map(str, unfinished))}.")
    return notes
