"""A table of numbers, and its forms: Markdown, LaTeX and CSV. Users' text stays text in each."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import accumulate, groupby
from typing import Any

from tabulate import tabulate

from lowlight.files import as_csv

Line = dict[str, Any]
Column = Callable[[Line], str]

NONE = "-"
INTERVALS = (
    "A difference is paired by seed and image, ± the half-width of its 95% interval: where that spans 0, the gap "
    "may be noise. With one seed the interval covers the choice of images only."
)
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\textasciitilde{}", "|": r"\textbar{}", "…": r"\dots{}"}
    | {"<": "$<$", ">": "$>$", "±": r"$\pm$", "↑": r"$\uparrow$", "↓": r"$\downarrow$"}
    | {"[": "{[}", "*": "{*}"}  # at the start of a line, these would be the argument of the last one's \\
)


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    lines: list[Line]  # plain numbers, as the CSV has them
    columns: dict[str, Column]  # how a reader sees them
    notes: list[str]
    best: set[tuple[int, str]] = field(default_factory=set)  # the cells in bold, by line and column title
    groups: dict[str, str] = field(default_factory=dict)  # the heading over a column, with which its title starts

    @property
    def cells(self) -> list[list[tuple[str, bool]]]:
        """Each one's text, and whether it is bold."""
        return [
            [(column(line), (index, title) in self.best) for title, column in self.columns.items()]
            for index, line in enumerate(self.lines)
        ]

    @property
    def headings(self) -> list[tuple[str, int]]:
        """Each with the number of columns that it spans."""
        headings = (self.groups.get(title, "") for title in self.columns)
        return [(heading, len(list(span))) for heading, span in groupby(headings)]

    @property
    def subheadings(self) -> list[str]:
        return [title.removeprefix(self.groups.get(title, "")).lstrip() for title in self.columns]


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

    lines = [[f"**{escape(text)}**" if bold else escape(text) for text, bold in line] for line in table.cells]
    body = tabulate(lines, list(map(escape, table.columns)), "github", disable_numparse=True)
    return f"# {escape(table.title)}\n\n{body}\n\n" + "".join(f"- {escape(note)}\n" for note in table.notes)


def latex(table: Table) -> str:
    """A tabular for the booktabs package, under its title and notes as comments."""
    comments = "".join(f"% {' '.join(line.split())}\n" for line in (table.title, *table.notes))

    def escape(text: str) -> str:
        return " ".join(text.split()).translate(_LATEX)

    def row(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    lines = [rf"\begin{{tabular}}{{{'l' * len(table.columns)}}}", r"\toprule"]
    if table.groups:
        lines.append(row(rf"\multicolumn{{{span}}}{{c}}{{{escape(text)}}}" for text, span in table.headings))
        ends = accumulate(span for _, span in table.headings)
        spans = [(end - span + 1, end) for (text, span), end in zip(table.headings, ends, strict=True) if text]
        lines.append(" ".join(rf"\cmidrule(lr){{{first}-{last}}}" for first, last in spans))
    lines += [row(map(escape, table.subheadings)), r"\midrule"]
    for line in table.cells:
        lines.append(row(rf"\textbf{{{escape(text)}}}" if bold else escape(text) for text, bold in line))
    return comments + "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def csv(table: Table) -> str:
    return as_csv(table.lines).decode()


FORMATS = {"markdown": markdown, "latex": latex, "csv": csv}
