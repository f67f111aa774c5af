"""Grouping results into the rows of a table, and naming each row by the settings that set it apart."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from lowlight.config.keys import matches
from lowlight.errors import LowlightError
from lowlight.evaluation.results import Result, group_test_sets

LONGEST_NAME = 48  # characters, unless the user gave it
_LONGEST_VALUE = 24
# One of these, once it names a row, also stands for the defaults that come with it: in a section, or in all.
_LEADERS = {"method": "", "weights": "", "name": "", "model._target_": "", "optimizer.name": "optimizer"}

Words = tuple[tuple[str, str], ...]  # settings, as (key, value)


@dataclass(frozen=True)
class Row:
    settings: str  # all that differ from those of other rows
    by_set: dict[str, list[Result]]  # for each test set, a result for each seed

    @property
    def results(self) -> list[Result]:
        return [result for own in self.by_set.values() for result in own]


def group_rows(results: Sequence[Result]) -> dict[str, Row]:
    """Results that differ only in their seed or their test set make one row."""
    results = [_as_its_run(result) for result in results]
    sets = {result: name for name, own in group_test_sets(results).items() for result in own}
    keys = _telling_keys(results)
    groups: dict[tuple[str | None, Words], dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        shown = [key for key in keys or _LEADERS if result.settings.get(key) is not None]
        words = tuple((_title(key), _text(result.settings[key])) for key in shown)
        _add(result, groups[result.name, words][sets[result]])
    rows: dict[str, Row] = {}
    for (given, words), by_set in groups.items():
        alike = [other for name, other in groups if name == given]
        name = f"{given} {_short_name(words, alike)}" if given and alike[1:] else given or _name(words, alike)
        rows[f"{name} (row {len(rows) + 1})" if name in rows else name] = Row(_joined(words), dict(by_set))
    return rows


def _as_its_run(result: Result) -> Result:
    """An evaluation of a run's final weights, in the run's own precision, belongs in that run's row."""
    usual = {"file": "model.safetensors", "evaluated_in": result.settings.get("precision")}
    kept = {key: value for key, value in result.settings.items() if key not in usual or value != usual[key]}
    return replace(result, settings=kept)


def _add(result: Result, cell: list[Result]) -> None:
    twin = next((other for other in cell if other.sample.seed == result.sample.seed), None)
    if twin is None:
        cell.append(result)
        return
    if ("subject" in twin.metrics) == ("subject" in result.metrics):
        raise LowlightError(f"{twin.folder} and {result.folder} have the same settings and seed. Leave one out")
    # A run, and an evaluation of it on the same images: each may have figures that the other lacks.
    run, evaluation = (result, twin) if "subject" in twin.metrics else (twin, result)
    metrics = run.metrics | evaluation.metrics
    for key in ("metrics", "data_problems"):
        metrics[key] = run.metrics.get(key, {}) | evaluation.metrics.get(key, {})
    metrics["warnings"] = [*run.metrics.get("warnings", ()), *evaluation.metrics.get("warnings", ())]
    metrics["per_image"] = {name: own | metrics["per_image"][name] for name, own in run.metrics["per_image"].items()}
    cell[cell.index(twin)] = replace(run, metrics=metrics)


def _joined(words: Words) -> str:
    return " ".join(f"{key}={value}" for key, value in words) or "the defaults"


def _name(words: Words, rows: Sequence[Words]) -> str:
    fits = all(len(_joined(row)) <= LONGEST_NAME for row in rows)
    return _joined(words) if fits else _short_name(words, rows)


def _short_name(words: Words, rows: Sequence[Words]) -> str:
    """Only as many settings as tell this row from the others."""
    rivals, needed = [row for row in rows if row != words], []
    for key, value in words:
        if not rows[1:] or any((key, value) not in rival for rival in rivals):
            needed.append((key, value if len(value) <= _LONGEST_VALUE else "…" + value[1 - _LONGEST_VALUE :]))
            rivals = [rival for rival in rivals if (key, value) in rival]
    name = _joined(tuple(needed) or words)
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"


def _telling_keys(results: Sequence[Result]) -> list[str]:
    def column(key: str) -> list[str]:
        return [repr(result.settings.get(key)) for result in results]

    def follows(key: str, leaders: list[str]) -> bool:
        groups = list(zip(*map(column, leaders), strict=True))
        return bool(leaders) and len(set(zip(groups, column(key), strict=True))) == len(set(groups))

    every = dict.fromkeys(key for result in results for key in result.settings)
    varying = [key for key in every if len(set(column(key))) > 1 and key.rpartition(".")[2] not in ("seed", "given")]
    leaders = {key: _LEADERS[key] for key in _LEADERS if key in varying}
    leaders |= {
        key: key.rpartition(".")[0]
        for key in sorted(varying, key=len)
        if key.endswith("._target_") and key not in leaders
    }
    words = [word.partition("=") for result in results for word in result.settings.get("given") or ()]
    given = [f"{key}._target_" if is_choice else key for key, is_choice, _ in words if key != "optimizer"]
    shown: list[str] = []
    for key in dict.fromkeys([*leaders, *varying]):
        stated = {repr(result.settings[key]) for result in results if result.settings.get(key) is not None}
        chosen = matches(key, given) and len(stated) > 1  # by a user, and so worth saying even if it follows
        own = [
            leader for leader in shown if leader in leaders and (not leaders[leader] or matches(key, [leaders[leader]]))
        ]
        if chosen or (key in _LEADERS and len(stated) > 1) or not follows(key, own):
            shown.append(key)
    return shown


def _title(key: str) -> str:
    return "experiment" if key == "name" else key.removesuffix("._target_").removesuffix(".name")


def _text(value: Any) -> str:
    return value.rpartition(".")[2] if str(value).startswith(("lowlight.", "torch.")) else str(value)
