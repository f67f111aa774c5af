"""Writing files whole or not at all."""

import csv
import io
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lowlight.errors import LowlightError


def write_atomically(path: Path, content: bytes) -> None:
    """After a crash or a full disk, `path` has its old content or its new, and never a part of either."""
    partial = path.with_name(f".{path.name[:50]}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise LowlightError(f"cannot write {path}: {error.strerror}") from error


def write_json(path: Path, data: Any) -> None:
    write_atomically(path, (json.dumps(data, indent=2, allow_nan=False) + "\n").encode())


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    write_atomically(path, as_csv(rows))


def as_csv(rows: Sequence[Mapping[str, Any]]) -> bytes:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)), lineterminator="\n")
    writer.writeheader()
    for row in rows:
        formulas = [key for key, value in row.items() if isinstance(value, str) and value.startswith(tuple("=+-@\t\r"))]
        writer.writerow({**row, **{key: f"'{row[key]}" for key in formulas}})
    return text.getvalue().encode(errors="backslashreplace")


def check_format(path: Path, found: object, known: int) -> None:
    if found != known:
        raise LowlightError(f"{path} has format version {found}, and this lowlight reads {known}: upgrade lowlight")
