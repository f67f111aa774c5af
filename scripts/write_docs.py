"""Rewrites the generated parts of the docs: `make docs`.

A part stands between `<!-- generated: NAME ARGUMENTS -->` and `<!-- end -->`, where NAME is one of `_WRITERS`.
"""

import argparse
import ast
import inspect
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from lowlight.cli.parser import make_parser
from lowlight.config import schema
from lowlight.configs import METHODS
from lowlight.evaluation.tables import Table, markdown
from lowlight.studies.benchmark import report
from lowlight.studies.reproduction import records
from lowlight.studies.reproduction.tables import make_tables
from lowlight.training.command import make_train_parser

ROOT = Path(__file__).parents[1]
_PART = re.compile(r"(<!-- generated: (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)
_SECTIONS: dict[str, tuple[type[schema.Section], str]] = {
    "run": (schema.Settings, ""),
    "data": (schema.Data, "data."),
    "augment": (schema.Augment, "data.augment."),
    "stage": (schema.Stage, ""),
    "whitening": (schema.Whitening, ""),
    "trainer": (schema.Trainer, "trainer."),
    "logging": (schema.Logging, "logging."),
}


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *rest = (f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in row)} |\n" for row in (titles, *rows))
    return "".join([first, "|" + "---|" * len(titles) + "\n", *rest])


def settings(*sections: str) -> str:
    """Each setting of the schema that has a docstring."""
    rows = []
    for section, prefix in map(_SECTIONS.__getitem__, sections):
        tree: Any = ast.parse(inspect.getsource(section))
        for field, text in pairwise(tree.body[0].body):
            if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr):
                default = section.model_fields[name := ast.unparse(field.target)].get_default()
                shown = json.dumps(default).strip('"') if isinstance(default, int | float | str) else ""
                rows.append([f"`{prefix}{name}`", shown, ast.literal_eval(text.value)])
    return _table(["setting", "default", "meaning"], rows)


def groups(*names: str) -> str:
    def choices(group: str) -> str:
        return ", ".join(f"`{path.stem}`" for path in sorted((ROOT / "lowlight/configs" / group).glob("*.yaml")))

    return _table(["group", "choices"], ([f"`{name}=`", choices(name)] for name in names))


def _subcommands(parser: argparse.ArgumentParser, above: str = "") -> Iterator[tuple[str, str, Any]]:
    """Each one's name, purpose and parser."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for choice in action._choices_actions:
                name, own = above + choice.dest, action.choices[choice.dest]
                inner = list(_subcommands(own, f"{name} "))
                yield from inner or [(name, choice.help or "", make_train_parser() if name == "train" else own)]


def commands() -> str:
    rows = []
    for name, purpose, parser in _subcommands(make_parser()):
        arguments = [action.metavar or action.dest.upper() for action in parser._actions if not action.option_strings]
        rows.append([f"`{' '.join([name, *arguments])}`", purpose])
    return _table(["`lowlight`", "what it does"], rows)


def options() -> str:
    """An option that means the same in several commands stands once."""
    users: dict[tuple[str, str], list[str]] = {}
    for name, _, parser in _subcommands(make_parser()):
        for action in parser._actions:
            if action.option_strings and action.dest != "help" and action.help != argparse.SUPPRESS:
                value = action.metavar or "|".join(action.choices or ())
                meaning = action.help.replace(
                    ", ".join(METHODS), "see [Classical methods](enhancing.md#classical-methods)"
                )
                users.setdefault((f"{action.option_strings[-1]} {value}".strip(), meaning), []).append(name)
    rows = ([f"`{option}`", ", ".join(names), meaning] for (option, meaning), names in users.items())
    return _table(["option", "of", "meaning"], rows)


@cache
def _tables(budget: str) -> dict[str, Table]:
    return {table.name: table for table in make_tables(records.read_all(ROOT / "results" / budget))}


def scores(budget: str, name: str, *left_out: str) -> str:
    """One table of a budget's records, without its notes and the columns whose titles are `left_out`."""
    table = _tables(budget)[name]
    kept = {title: column for title, column in table.columns.items() if title.replace(" ", "_") not in left_out}
    return _table(list(kept), ([text for text, _ in row] for row in replace(table, columns=kept).cells))


def tables(budget: str, *names: str) -> str:
    return "\n".join(f"#{markdown(_tables(budget)[name])}" for name in names)


def headline() -> str:
    chosen = [
        ("Retinex-Net with Adam", "cpu_long", "Retinex-Net"),
        ("STNAdam-SARAH, as the paper describes it", "cpu_long", "STNAdam-SARAH"),
        ("STNAdam-SARAH, with our default recipe", "defaults", "STNAdam-SARAH"),
    ]
    rows = []
    for label, budget, method in chosen:
        line = next(line for line in _tables(budget)["table2"].lines if line["method"] == method)
        rows.append(
            [label, *("{:.2f} / {:.3f}".format(line[f"{of}psnr"], line[f"{of}ssim"]) for of in ("", "reported_"))]
        )
    return _table(["PSNR in dB / SSIM", "ours, mean of three seeds", "the paper"], rows)


def race() -> str:
    return report.tables(ROOT / "results/optimizers")


_WRITERS: dict[str, Callable[..., str]] = {
    writer.__name__: writer for writer in (settings, groups, commands, options, scores, tables, headline, race)
}


def pages() -> list[Path]:
    return sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("results/*/README.md")])


def rewritten(page: Path) -> str:
    def part(found: re.Match[str]) -> str:
        name, *arguments = found[2].split()
        return f"{found[1]}\n{_WRITERS[name](*arguments)}\n{found[3]}"

    return _PART.sub(part, page.read_text("utf-8"))


if __name__ == "__main__":
    for path in pages():
        path.write_text(rewritten(path), "utf-8")
