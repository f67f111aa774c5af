"""A run's log, as CSV and for TensorBoard."""

import shutil
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from lowlight.files import write_csv
from lowlight.training.stage import Stage

Row = dict[str, Any]


class History:
    """The rows travel in the checkpoint and both logs are made from them, so a resumed run logs no step twice.

    Every rank keeps the rows. Only the one that is given a folder writes.
    """

    def __init__(self, rows: list[Row], folder: Path | None) -> None:
        self.rows, self._folder, self._board = rows, folder, None
        if folder is not None:
            shutil.rmtree(folder / "tensorboard", ignore_errors=True)
            self._board = SummaryWriter(folder / "tensorboard", flush_secs=30)
        for row in rows:
            self._show(row)

    def add(self, stage: Stage, values: dict[str, float]) -> None:
        """Adds to the row of the stage's latest step."""
        place = {"stage": stage.name, "step": stage.estimator.step}
        if not self.rows or not place.items() <= self.rows[-1].items():
            self.rows.append(place | {"gradients": stage.estimator.gradients, "seconds": stage.seconds})
        self.rows[-1] |= values
        self._show({key: self.rows[-1][key] for key in ("stage", "step", "gradients", "seconds")} | values)

    def _show(self, row: Row) -> None:
        if self._board is not None:
            for key in row.keys() - {"stage", "gradients"}:
                self._board.add_scalar(f"{row['stage']}/{key}", row[key], round(row["gradients"]))

    def write_csv(self) -> None:
        if self._folder is not None:
            write_csv(self._folder / "history.csv", self.rows)

    def close(self) -> None:
        if self._board is not None:
            self._board.close()
