"""`lowlight train`: its flags, and Hydra's launcher around `train`."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from lowlight.config.composing import compose, missing_choices, plain_errors, spell
from lowlight.config.listing import list_settings
from lowlight.config.sources import OURS, Folders, primary_config
from lowlight.errors import LowlightError
from lowlight.messages import log, show_messages
from lowlight.training.api import split_arguments, train
from lowlight.training.start import resolve_with_weights
from lowlight.training.sweeps import SweepFolder, end_sweep, note_outcome


def make_train_parser() -> argparse.ArgumentParser:
    groups = ("experiment", "model", "optimizer", "loss", "data", "schedule", "logger", "trainer")
    choices = "\n".join(
        f"  {group}={'|'.join(path.stem for path in sorted((OURS / group).glob('*.yaml')))}" for group in groups
    )
    parser = argparse.ArgumentParser(
        "lowlight train",
        description="Train a model, or resume the run that the same command began.",
        epilog=f"groups:\n{choices}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "overrides", metavar="SETTING=VALUE", nargs="*", help="such as optimizer.lr=0.01; or a run's config.yaml"
    )
    parser.add_argument("--device", help="cpu, cuda or cuda:N (default: cuda if there is a GPU)")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over lists of values, as in seed=0,1,2")
    parser.add_argument(
        "-cd",
        "--config-dir",
        metavar="DIR",
        action="append",
        default=[],
        help="a folder of your own YAML files, laid out like configs",
    )
    parser.add_argument("-cp", "--config-path", dest="config_dir", action="append", help=argparse.SUPPRESS)
    parser.add_argument(
        "-cn",
        "--config-name",
        metavar="NAME",
        default="train",
        help="a file in that folder to use in place of train.yaml",
    )
    parser.add_argument("-c", "--cfg", choices=["job"], help="print each setting and where it comes from, and exit")
    parser.add_argument("--resolve", action="store_true", help="with --cfg, spell out each ${...} reference")
    return parser


def main(arguments: Sequence[str]) -> None:
    options = make_train_parser().parse_intermixed_args(arguments)
    overrides, config_dirs, name = split_arguments(options.overrides, options.config_dir, options.config_name)
    if options.device:
        overrides.append(f"trainer.accelerator={options.device}")
    if options.cfg:
        command = resolve_with_weights(compose(*overrides, config_dirs=config_dirs, name=name))
        if command.obstacle:
            raise LowlightError(command.obstacle)
        print(list_settings(command, options.resolve))
    else:
        _launch(overrides, config_dirs, name, options.multirun or "hydra.mode=MULTIRUN" in overrides)


def _launch(overrides: Sequence[str], config_dirs: Sequence[str], name: str, sweeps: bool) -> None:
    """Hydra expands a sweep and launches its jobs. Each job then composes its own overrides, as a single run does."""
    folders = Folders.of([OURS, *map(Path, config_dirs)])
    missing = missing_choices(overrides, folders)

    def job(_: DictConfig) -> None:
        show_messages()
        own = HydraConfig.get()
        outcome: Path | Exception
        try:
            outcome = train(*own.overrides.task, *missing, config_dirs=config_dirs, config_name=name).run_dir
        except (LowlightError, OSError) as error:  # Hydra would print more than the message
            if own.mode is not RunMode.MULTIRUN:
                sys.exit(f"error: {error}")
            log.error(f"error: {error}")
            outcome = error
        if own.mode is RunMode.MULTIRUN:
            note_outcome(Path(own.sweep.dir), own.job.num, outcome)

    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then passes its errors on, rather than printing them
    spelled = [spell(line, folders, sweeps) for line in overrides if line not in missing]
    sys.argv = ["lowlight train", *(["--multirun"] if sweeps else []), folders.as_override(), *spelled]
    SweepFolder.found.clear()
    GlobalHydra.instance().clear()
    # Since Python 3.14 argparse refuses a help text that is not a string, and Hydra 1.3's own parser has one.
    with plain_errors(), patch.object(argparse.ArgumentParser, "_check_help", create=True):
        hydra.main(config_path=None, config_name=primary_config(name), version_base="1.3")(job)()
    for sweep in SweepFolder.found:
        end_sweep(sweep)
