"""Writes docs/tables.md from the records in results/cpu: python scripts/write_tables.py"""

from pathlib import Path

from lowlight.evaluation.tables import markdown
from lowlight.files import write_atomically
from lowlight.studies.reproduction import records
from lowlight.studies.reproduction.figures import make_figures
from lowlight.studies.reproduction.tables import make_tables

ROOT = Path(__file__).parents[1]
RESULTS, PAGE = ROOT / "results/cpu", ROOT / "docs/tables.md"

_OPENING = """\
# Tables 2 and 3

`python scripts/write_tables.py` writes this page from the records in `results/cpu/`, which
[`lowlight reproduce budget=cpu budget.validations=0`](reproducing.md) made.
[The verdict](verdict.md) says what they show. Other work shared the machine, so the times are rough.
eval15 [shares 14 of its 15 scenes with the training set, and is more colourful](data.md#lol).
"""


def page(rows: records.Rows) -> str:
    tables = "".join(f"\n#{markdown(table)}" for table in make_tables(rows))
    return f"{_OPENING}{tables}\n## The estimators' errors\n\n![Each one's error along training](images/errors.png)\n"


if __name__ == "__main__":
    rows = records.read_all(RESULTS)
    write_atomically(PAGE, page(rows).encode())
    for figure in make_figures(rows, RESULTS / "pictures"):
        write_atomically(PAGE.parent / "images" / f"{figure.name}.png", figure.png)
