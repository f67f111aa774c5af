"""The run folder: whose it is, and whether a command may continue in it."""

import hashlib
import json
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from lowlight.errors import LowlightError, first_line
from lowlight.evaluation import metrics
from lowlight.files import check_format, write_atomically
from lowlight.training.settings import Settings, describe_changes, identity

FORMAT_VERSION = 1
_OURS = ("last.ckpt", "metrics.json", "model.safetensors", "last_good.safetensors", "history.csv", "curves.png")
_OUR_FOLDERS = ("stages", "enhanced", "pictures", "tensorboard")


class RunFolder:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        digest = hashlib.sha256(json.dumps(identity(settings), sort_keys=True).encode()).hexdigest()[:8]
        derived = f"runs/{settings['name']}-{settings['optimizer']['name']}-seed{settings['seed']}-{digest}"
        self.path = Path(settings["run_dir"] or derived)
        self.checkpoint, self._config = self.path / "last.ckpt", self.path / "config.yaml"
        self._lock = FileLock(self.path / ".lock")  # the system releases it however the process ends

    def claim(self) -> bool:
        """Takes the folder for this process. False if its run has finished, and must be left as it is."""
        if not self._finished():
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                self._lock.acquire(timeout=3)
            except Timeout:
                raise LowlightError(f"run_dir {self.path} is in use by another live process") from None
            except OSError as error:
                raise LowlightError(f"cannot use run_dir {self.path}: {error.strerror}") from error
        self._check_owner()
        return not self._finished()

    def release(self) -> None:
        self._lock.release()

    def begin(self) -> None:
        for place in ("", *(f"{name}/**/" for name in _OUR_FOLDERS)):
            for leftover in self.path.glob(f"{place}.*.partial"):  # of writes that were killed
                leftover.unlink()
        config = {"format_version": FORMAT_VERSION} | self._settings | {"run_dir": str(self.path)}
        write_atomically(self._config, yaml.safe_dump(config, sort_keys=False, allow_unicode=True).encode())

    def _finished(self) -> bool:
        return (self.path / "metrics.json").exists()  # the last file that a run writes

    def _check_owner(self) -> None:
        present = [name for name in _OURS + _OUR_FOLDERS if (self.path / name).exists()]
        if not self._config.exists() and not present:
            return
        try:
            stored = yaml.safe_load(self._config.read_bytes())
            check_format(self._config, stored.pop("format_version"), FORMAT_VERSION)
        except (OSError, yaml.YAMLError, KeyError, AttributeError, TypeError) as error:
            raise LowlightError(
                f"run_dir {self.path} holds {(present or ['files'])[0]} but no config.yaml that lowlight wrote. "
                "Choose another run_dir"
            ) from error
        if set(present) <= {"tensorboard"}:  # it never got as far as saving anything
            return
        if changes := describe_changes(identity(stored), identity(self._settings)):
            raise LowlightError(
                f"run_dir {self.path} holds a different run: {changes}. Repeat its command, or choose another run_dir"
            )


def read_result(folder: Path) -> dict[str, Any]:
    path = folder / "metrics.json"
    try:
        result = json.loads(path.read_bytes())
        check_format(path, result["format_version"], metrics.FORMAT_VERSION)
    except (ValueError, KeyError, TypeError) as error:
        raise LowlightError(f"{path} is damaged ({first_line(error)}). Move it away to score the run again") from error
    return result
