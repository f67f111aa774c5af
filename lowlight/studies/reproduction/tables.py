"""The paper's Tables 2 and 3 in its own layout, and further tables of what we add. All come from records alone."""

from collections.abc import Mapping, Sequence

from lowlight.evaluation.reported import REPORTED, REPORTED_DENOISING
from lowlight.evaluation.tables import INTERVALS, Column, Line, Table, number
from lowlight.studies.reproduction.ablations import ablations, estimators, tracks
from lowlight.studies.reproduction.budgets import budgets
from lowlight.studies.reproduction.lines import (
    TRAINING_COLUMNS,
    about,
    compared_columns,
    is_ablation,
    line_of,
    samples_of,
    score_columns,
    summary,
)
from lowlight.studies.reproduction.records import Record, Rows, protocol_of
from lowlight.studies.reproduction.rows import (
    DENOISERS,
    EQ14,
    LABELS,
    OTHER_OPTIMIZERS,
    PAPERS_RULES,
    TABLE2,
    TABLE3,
)

_REPORTED_COLUMNS = {
    "reported PSNR": number("reported_psnr", ".4f"),
    "reported SSIM": number("reported_ssim", ".4f"),
    "reported LPIPS": number("reported_lpips", ".4f"),
    "reported s": number("reported_seconds", ".2e"),
}
_AS_REPORTED = "The reported columns are the paper's figures, by a protocol that it does not state. The rest are ours."
_WHERE: dict[str, Column] = {"picture": lambda line: line["picture"], "noise": number("noise", "g")}


def make_tables(rows: Rows) -> list[Table]:
    """Tables 2 and 3, and each further table that has a line."""
    protocol = protocol_of(rows)
    further = [make(rows, protocol) for make in _FURTHER.values()]
    return [_table2(rows, protocol), _table3(rows, protocol), *(table for table in further if table.lines)]


def _lines(rows: Rows, labels: Mapping[str, str], baseline: str) -> dict[str, Line]:
    """Of those rows that have records."""
    return {
        row: line_of(label, rows[row], [] if row == baseline else rows.get(baseline, []))
        for row, label in labels.items()
        if row in rows
    }


def _reported(figures: Sequence[float | None] | None) -> Line:
    keys = ("reported_psnr", "reported_ssim", "reported_lpips", "reported_seconds")
    return dict.fromkeys(keys) if figures is None else dict(zip(keys, figures, strict=True))


def _table2(rows: Rows, protocol: Record) -> Table:
    lines = [line | _reported(REPORTED[row]) for row, line in _lines(rows, TABLE2, "sadam").items()]
    notes = [
        *about(rows, protocol),
        f"Each optimizer fine-tunes the Retinex-Net row's weights for {protocol['budget']['gradients']:,} mini-batch "
        "gradients.",
        *_additions(rows),
        "SSIM is the mean over the RGB channels, and SSIM-Y is on luma. The paper does not say which it uses.",
        _AS_REPORTED,
    ]
    title = f"Table 2: {len(protocol['test_pictures'])} test images"
    return Table("table2", title, lines, score_columns(protocol) | _REPORTED_COLUMNS, notes)


def _additions(rows: Rows) -> list[str]:
    configs = [own[0]["config"] for own in rows.values()]
    ours = {"optimizer.whitening.enabled": "whitened coordinates", "model.learned_exposure": "an exposure estimator"}
    used = [words for key, words in ours.items() if any(config.get(key) for config in configs)]
    return [f"The networks are trained with {' and '.join(used)}, which the paper does not have."] if used else []


def _table3(rows: Rows, protocol: Record) -> Table:
    lines = [
        line | _reported(REPORTED_DENOISING.get((line["picture"].split()[0], row)))
        for row, line in _showcase_lines(rows, protocol, TABLE3, ["per_image"])
    ]
    notes = [
        *about(rows, protocol),
        "Each method denoises. The inputs have only their camera's noise.",
        "The paper names no files and no noise level: which images are Wardrobe and Doll is our reading.",
        _AS_REPORTED,
    ]
    columns = {"picture": _WHERE["picture"]} | score_columns(protocol) | _REPORTED_COLUMNS
    return Table("table3", "Table 3: denoising", lines, columns, notes)


def _showcase_lines(
    rows: Rows, protocol: Record, labels: Mapping[str, str], parts: Sequence[str]
) -> list[tuple[str, Line]]:
    """Each row with its line, for each of Table 3's images as it is ("per_image") or with added noise ("noisy")."""
    lines = []
    for picture, name in protocol["showcase"].items():
        for part in parts:
            where = {"picture": picture, "noise": protocol["noise"]["sigma"] if part == "noisy" else 0}
            for row in (row for row in labels if row in rows):
                lines.append((row, where | summary(labels[row], rows[row], samples_of(rows[row], part, name))))
    return lines


def _optimizers(rows: Rows, protocol: Record) -> Table:
    others = {row: row for row, own in rows.items() if row not in LABELS | DENOISERS and not is_ablation(own[0])}
    labels = {"retinex_net": TABLE2["retinex_net"]} | PAPERS_RULES | OTHER_OPTIMIZERS | others
    notes = [
        *about(rows, protocol),
        "Rows of a seed share their start (the Retinex-Net row), their data order and a budget of "
        f"{protocol['budget']['gradients']:,} mini-batch gradients. Their training cost leaves the start's out.",
        "STNAdam-SGD is SAdam with a second track, at the same settings, so their gap measures that track. "
        "The gaps of STNAdam-SAGA and STNAdam-SARAH measure the estimator.",
    ]
    if decayed := [label for row, label in labels.items() if row in rows and _decays(rows[row][0]["config"])]:
        notes.append(f"The learning rate has a cosine decay in: {', '.join(decayed)}. Any other row's is constant.")
    notes.append(f"Gaps are to SAdam. {INTERVALS}")
    lines, columns = list(_lines(rows, labels, "sadam").values()), compared_columns(protocol) | TRAINING_COLUMNS
    return Table("optimizers", "The optimizers, with Adam and ours", lines, columns, notes)


def _decays(config: Record) -> bool:
    """A record's config may leave its schedule out where that is the cosine."""
    return "optimizer.name" in config and config.get("schedule._target_", "Cosine").endswith("Cosine")


def _eq14(rows: Rows, protocol: Record) -> Table:
    notes = [
        *about(rows, protocol),
        "These rows train nothing: each optimizer solves eq. (14) for each image. The paper does not say whether its "
        "optimizers did this or trained a network, so Table 2's reported figures may belong to these rows.",
        f"Gaps are to {EQ14['lr3m_sadam']}. {INTERVALS}",
    ]
    lines = list(_lines(rows, EQ14, "lr3m_sadam").values())
    return Table("eq14", "The optimizers on eq. (14)", lines, compared_columns(protocol), notes)


def _added_noise(rows: Rows, protocol: Record) -> Table:
    return _denoising("added_noise", "Table 3 with added noise", rows, protocol, TABLE3, ["noisy"])


def _eq14_denoising(rows: Rows, protocol: Record) -> Table:
    return _denoising("eq14_denoising", "Denoising by eq. (14)", rows, protocol, EQ14, ["per_image", "noisy"])


def _denoising(name: str, title: str, rows: Rows, protocol: Record, labels: dict[str, str], parts: list[str]) -> Table:
    lines = [line for _, line in _showcase_lines(rows, protocol, labels, parts)]
    note = f"Added noise is Gaussian, in gray levels of the input, with seed {protocol['noise']['seed']}."
    return Table(name, title, lines, _WHERE | score_columns(protocol), [*about(rows, protocol), note])


_FURTHER = {
    "optimizers": _optimizers,
    "budgets": budgets,
    "eq14": _eq14,
    "added_noise": _added_noise,
    "eq14_denoising": _eq14_denoising,
    "tracks": tracks,
    "estimators": estimators,
    "ablations": ablations,
}
TABLE_NAMES = ("table2", "table3", *_FURTHER)
