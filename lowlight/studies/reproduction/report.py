"""Writing the tables and figures of a folder of records: Markdown, CSV, LaTeX and one self-contained page."""

import base64
import re
from pathlib import Path

import jinja2
from tabulate import tabulate

from lowlight.files import write_atomically, write_csv
from lowlight.studies.reproduction import records
from lowlight.studies.reproduction.figures import make_figures
from lowlight.studies.reproduction.tables import Table, make_tables


def write_report(folder: Path) -> None:
    rows = records.read_all(folder)
    tables, figures = make_tables(rows), list(make_figures(rows, folder / "pictures"))
    for table in tables:
        write_atomically(folder / f"{table.name}.md", markdown(table).encode())
        write_atomically(folder / f"{table.name}.tex", latex(table).encode())
        write_csv(folder / f"{table.name}.csv", table.lines)
    for figure in figures:
        write_atomically(folder / "figures" / f"{figure.name}.png", figure.png)
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
    pages.filters["base64"] = lambda data: base64.b64encode(data).decode()
    cells = [record for own in rows.values() for record in own]
    page = pages.get_template("report.html").render(tables=tables, figures=figures, records=cells)
    write_atomically(folder / "report.html", page.encode())
    print(f"{markdown(tables[0])}\nThe tables, figures and report.html are in {folder}")


def markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))

    body = tabulate([map(escape, line) for line in table.text], list(table.columns), "github", disable_numparse=True)
    return f"# {table.title}\n\n{body}\n\n" + "".join(f"- {escape(note)}\n" for note in table.notes)


def latex(table: Table) -> str:
    """A tabular for the booktabs package, under its title and notes as comments."""
    comments = "".join(f"% {' '.join(line.split())}\n" for line in (table.title, *table.notes))
    return comments + tabulate(table.text, list(table.columns), "latex_booktabs", disable_numparse=True) + "\n"
