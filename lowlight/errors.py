"""The errors that a user can act on. The command line prints them without a traceback."""

import site
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any


class LowlightError(Exception):
    """A fault in a file or a setting. The message names it and gives the cause."""


class Diverged(LowlightError):
    """Training broke down. The same command would break down again."""


def first_line(error: BaseException) -> str:
    """An error, short enough to quote as a cause. If it came through the user's own code, it says where."""
    text = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
    files = [(Path(frame.filename), frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    own = [(file, line) for file, line in files if file.is_file() and not is_installed(file)]
    return f"{text} ({own[-1][0].name}, line {own[-1][1]})" if own else text


def is_installed(path: Path) -> bool:
    """Whether a file or a folder belongs to Python, to a library or to lowlight, and so not to the user."""
    homes = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    return any(path.resolve().is_relative_to(home.resolve()) for home in (Path(__file__).parent, *map(Path, homes)))


def import_extra(module: str, extra: str) -> Any:
    """A module whose library comes with that extra of the package."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        advice = f"pip install '.[{extra}]'" if extra else "pip install ."
        raise LowlightError(f"this needs {error.name}. In lowlight's folder, run: {advice}") from error


@contextmanager
def downloading(what: str, without: str) -> Iterator[None]:
    """Explains a failure to get pretrained weights. `without` is the setting that does without them."""
    try:
        yield
    except Exception as error:  # the hubs' clients share no narrower base class
        raise LowlightError(
            f"cannot download {what}: {first_line(error)}\nRun once where there is a network, as on a login node, or "
            f"copy the caches HF_HOME and TORCH_HOME from a machine that has. To do without: {without}"
        ) from error


class Stopped(BaseException):
    """A signal ended the run. Like KeyboardInterrupt it is no Exception, so it ends a sweep too."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.signal_number = signal_number
