"""Studies the solvers of eq. (14) on LOL's validation split: `python -m lowlight.studies.eq14 ACTION LOL`.

`curves` chooses the illumination curve, `weights` the weights of the terms, and `rates` each rule's learning rate.
They change no setting: copy what they print to configs/method/ or to `Weights`. `ablation` scores the settings that
decide how much noise is left, and `race` follows the objective. Each action writes ACTION.json.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lowlight.data.layouts import find_pairs
from lowlight.data.splits import load_splits
from lowlight.data.store import Store
from lowlight.files import write_json
from lowlight.hardware.memory import keep_freed_memory
from lowlight.studies.eq14.quality import ablation, curves, weights
from lowlight.studies.eq14.race import race, rates


def main() -> None:
    actions: dict[str, Callable[[list[np.ndarray]], dict[str, Any]]] = {
        "curves": curves,
        "weights": weights,
        "rates": rates,
        "ablation": ablation,
        "race": lambda pairs: race(pairs, arguments.figure, arguments.timed),
    }
    parser = argparse.ArgumentParser("python -m lowlight.studies.eq14", description=__doc__)
    parser.add_argument("action", choices=actions)
    parser.add_argument("data", type=Path, help="LOL's folder")
    parser.add_argument("--out", type=Path, default=Path("results/eq14"), help="the folder for ACTION.json")
    parser.add_argument("--figure", type=Path, default=Path("results/eq14/race.png"), help="where race draws")
    parser.add_argument("--timed", action="store_true", help="race also reports seconds, which needs an idle machine")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    keep_freed_memory()
    splits = load_splits(find_pairs(arguments.data), Store(1.0), min_side=32, held_out=0.06, workers=2, progress=False)
    found = actions[arguments.action]([pair.read() for pair in splits.validation])
    write_json(arguments.out / f"{arguments.action}.json", found)
    print(*(f"{name}: {value}" for name, value in found.items()), sep="\n")


if __name__ == "__main__":
    main()
