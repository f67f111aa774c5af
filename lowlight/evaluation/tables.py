"""A table of numbers, and its forms: Markdown, LaTeX and CSV. Users' text stays text in each."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tabulate import tabulate

from lowlight.files import as_csv

Line = dict[str, Any]
Column = Callable[[Line], str]

NONE = "-"
INTERVALS = (
    "A difference is paired by seed and picture, ± the half-width of its 95% interval: where that spans 0, the gap "
    "may be noise. With one seed the interval covers the choice of pictures only."
)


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


def number(key: str, form: str) -> Column:
    return lambda line: NONE if line[key] is None else format(line[key], form)


def plus_minus(key: str, margin: str, digits: int, sign: str = "") -> Column:
    def show(line: Line) -> str:
        value = number(key, f"{sign}z.{digits}f")(line)
        return value if line[margin] is None else f"{value} ± {line[margin]:.{digits}f}"

    return show


def markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))

    lines, titles = [map(escape, line) for line in table.text], list(map(escape, table.columns))
    body = tabulate(lines, titles, "github", disable_numparse=True)
    return f"# {escape(table.title)}\n\n{body}\n\n" + "".join(f"- {escape(note)}\n" for note in table.notes)


def latex(table: Table) -> str:
    """A tabular for the booktabs package, under its title and notes as comments."""
    comments = "".join(f"% {' '.join(line.split())}\n" for line in (table.title, *table.notes))
    lines = [[" ".join(cell.split()) for cell in line] for line in table.text]
    body = tabulate(lines, list(table.columns), "latex_booktabs", disable_numparse=True)
    for sign, command in {"±": r"$\pm$", "↑": r"$\uparrow$", "↓": r"$\downarrow$", "|": r"\textbar{}"}.items():
        body = body.replace(sign, command)
    return comments + re.sub(r"(?m)^ ([\[*])", r" {}\1", body) + "\n"  # after \\, those two would be its argument


def csv(table: Table) -> str:
    return as_csv(table.lines).decode()


FORMATS = {"markdown": markdown, "latex": latex, "csv": csv}
