"""The tables that take STNAdam apart: its two tracks, its estimators, and one change at a time."""

from lowlight.evaluation.statistics import compare
from lowlight.evaluation.tables import INTERVALS, Column, Table, number, plus_minus
from lowlight.studies.reproduction.lines import (
    TRAINING_COLUMNS,
    about,
    compared_columns,
    entries,
    is_ablation,
    line_of,
    samples_of,
    score_columns,
)
from lowlight.studies.reproduction.records import Record, Rows, error_ratio
from lowlight.studies.reproduction.rows import ABLATIONS, LABELS


def tracks(rows: Rows, protocol: Record) -> Table:
    lines, metrics = [], {"psnr": "psnr", "ssim": "ssim"}
    for row in LABELS:
        if not (both := [record for record in rows.get(row, []) if "x" in record]):
            continue
        x, output = samples_of(both, "x"), samples_of(both)
        of_x = {f"x_{key}": value for key, value in compare(x, [], metrics).items() if "gap" not in key}
        lines.append({"method": LABELS[row]} | of_x | compare(output, x, metrics))
    columns: dict[str, Column] = {"method": lambda line: line["method"]}
    for key in metrics:
        digits = entries(protocol)[key].digits
        columns[f"{key.upper()} of x"] = plus_minus(f"x_{key}", f"x_{key}_spread", digits)
        columns[f"{key.upper()} of x~"] = plus_minus(key, f"{key}_spread", digits)
        columns[f"{key.upper()}, x~ - x"] = plus_minus(f"{key}_gap", f"{key}_gap_margin", digits + 1, "+")
    return Table("tracks", "The two tracks, from the same runs", lines, columns, [about(rows, protocol)[0], INTERVALS])


def estimators(rows: Rows, protocol: Record) -> Table:
    lines = [
        line_of(label, [record], []) | {"error": error_ratio(record["errors"]), "probes": len(record["errors"])}
        for row, label in (LABELS | ABLATIONS).items()
        for record in rows.get(row, [])
        if record.get("errors")
    ]
    scores = {title: column for title, column in score_columns(protocol).items() if title not in ("seeds", "s/image")}
    columns = scores | {"error": number("error", ".3g"), "probes": number("probes", "d")} | TRAINING_COLUMNS
    note = (
        "Error is the estimate's squared distance from a full pass's gradient, over a plain batch's mean one: the "
        "median of the probes. An estimator pays if it is below STNAdam-SGD's. Held crops never change."
    )
    return Table("estimators", "The estimators, on seed 0", lines, columns, [about(rows, protocol)[0], note])


def ablations(rows: Rows, protocol: Record) -> Table:
    base = [record for record in rows.get("stnadam_sarah", []) if record["seed"] == 0]
    ablated = [
        row
        for row, own in rows.items()
        if is_ablation(own[0]) and own[0]["config"]["optimizer.name"] == "stnadam_sarah"
    ]
    lines = [line_of(ABLATIONS.get(row, row), rows[row], base) for row in ablated]
    lines = [line_of("STNAdam-SARAH", base, []), *lines] if lines and base else lines
    columns = compared_columns(protocol) | TRAINING_COLUMNS
    notes = [*about(rows, protocol), f"Gaps are to STNAdam-SARAH. {INTERVALS}"]
    return Table("ablations", "Ablations of STNAdam-SARAH, on seed 0", lines, columns, notes)
