"""A whole run: read the data, train the stages or resume them, score, and save."""

import logging
from collections import deque
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import torch
from omegaconf import DictConfig

from lowlight.data.layouts import Listing
from lowlight.data.pairs import fingerprint
from lowlight.data.splits import Splits, load_splits
from lowlight.data.store import Store
from lowlight.errors import LowlightError
from lowlight.evaluation.figures import curves
from lowlight.evaluation.metrics import describe, summarize
from lowlight.evaluation.perceptual import load_lpips
from lowlight.files import write_atomically, write_json
from lowlight.hardware import prepare, uses_bfloat16
from lowlight.messages import log, show_messages
from lowlight.models import RetinexModel, load_model, save_model
from lowlight.training.checkpoint import load_checkpoint
from lowlight.training.folder import RunFolder, read_result
from lowlight.training.history import History
from lowlight.training.keeper import Keeper
from lowlight.training.launch import launch
from lowlight.training.module import fit
from lowlight.training.ranks import Ranks, join
from lowlight.training.record import environment, stage_records
from lowlight.training.reporter import Reporter
from lowlight.training.scoring import score_model
from lowlight.training.settings import Settings, build, resolve, stage_names
from lowlight.training.signals import on_stop_signal
from lowlight.training.stage import Stage


def train(config: DictConfig, quiet: bool = False) -> Path:
    """Runs or resumes the run that `config` describes, prints its result unless `quiet`, and returns its folder."""
    return launch(partial(_run_rank, quiet=quiet), resolve(config))


def _run_rank(settings: Settings, quiet: bool) -> Path:
    with join(settings["trainer"]) as ranks:
        show_messages(logging.INFO if ranks.rank == 0 else logging.ERROR)
        prepare(ranks.device)
        model = _initial_model(settings, ranks)
        listing: Listing = build("data.source", settings["data"]["source"])
        settings = settings | {"fingerprints": _fingerprints(settings, listing)}
        if any(other != settings["fingerprints"] for other in ranks.gather(settings["fingerprints"])):
            raise LowlightError("the ranks see different files under data.root or weights")
        folder = RunFolder(settings)
        try:
            if ranks.on_first(folder.claim):
                with closing(Store(settings["data"]["memory_gb"])) as store:
                    _run(settings, model, listing, store, folder, ranks)
            if not quiet:
                ranks.on_first(lambda: _print_result(folder.path))
        finally:
            folder.release()
    return folder.path


def _initial_model(settings: Settings, ranks: Ranks) -> RetinexModel:
    torch.manual_seed(settings["seed"])
    model: RetinexModel = build("model", settings["model"])
    if settings["weights"] is not None:
        given = load_model(settings["weights"])
        try:
            model.load_state_dict(given.state_dict())
        except RuntimeError as error:
            held = f"{type(given).__name__} with {given.arguments}"
            raise LowlightError(f"weights: {settings['weights']} holds a {held}; set model.* to match") from error
    model.mixed_precision = uses_bfloat16(settings["precision"], ranks.device)
    return model.to(ranks.device)


def _fingerprints(settings: Settings, listing: Listing) -> dict[str, Any]:
    weights = settings["weights"]
    return {
        "data": fingerprint(path for part in listing.parts for pair in part for path in pair.files),
        "listed": [len(part) for part in listing.parts],
        "weights": None if weights is None else fingerprint([Path(weights)]),
    }


def _run(
    settings: Settings, model: RetinexModel, listing: Listing, store: Store, folder: RunFolder, ranks: Ranks
) -> None:
    data = settings["data"]
    checkpoint = ranks.on_first(lambda: load_checkpoint(folder.checkpoint))
    lpips = load_lpips(settings["lpips"], ranks.device)
    crop = max(settings["stages"][name]["crop"] for name in stage_names(settings))
    splits = load_splits(
        listing, store, min_side=crop, held_out=data["held_out"], workers=data["workers"], progress=ranks.rank == 0
    )
    stages = deque(Stage(name, settings, model, splits.train, ranks) for name in stage_names(settings))
    counts = {part: len(pairs) for part, pairs in vars(splits).items()}
    log.info(f"{folder.path}: " + ", ".join(f"{count} {part}" for part, count in counts.items()) + " pairs")

    ranks.on_first(folder.begin)
    history = History(checkpoint["history"] if checkpoint else [], folder.path if ranks.rank == 0 else None)
    with closing(history):
        _train_stages(stages, checkpoint, settings, splits, folder, history, ranks)

    ranks.on_first(lambda: save_model(model, folder.path / "model.safetensors"))
    ranks.on_first(lambda: write_atomically(folder.path / "curves.png", curves(history.rows)))
    result = summarize(score_model(model, getattr(splits, settings["score_on"]), ranks, lpips, folder.path)) | {
        "scored_on": settings["score_on"],
        "synthetic": listing.synthetic,
        "pairs": counts,
        "stages": stage_records(history.rows),
        "fingerprints": settings["fingerprints"],
        "environment": environment(ranks, model.mixed_precision),
    }
    ranks.on_first(lambda: write_json(folder.path / "metrics.json", result))


def _train_stages(
    stages: deque[Stage],
    checkpoint: dict[str, Any] | None,
    settings: Settings,
    splits: Splits,
    folder: RunFolder,
    history: History,
    ranks: Ranks,
) -> None:
    keeper = Keeper(folder, history, ranks, splits.validation, settings["logging"]["checkpoint_seconds"])
    if checkpoint:
        while stages[0].name != checkpoint["stage"]["name"]:
            stages.popleft()
        stages[0].model.load_state_dict(checkpoint["state_dict"])
        stages[0].load_state_dict(checkpoint["stage"])
        keeper.has_worked = checkpoint["has_worked"]
        log.info(f"resuming stage {stages[0].name} after step {stages[0].estimator.step}")
    with on_stop_signal(keeper.note_signal):
        while stages:
            stage = keeper.stage = stages.popleft()  # lets go of the stage before, and of its estimator's memory
            stage.freeze_the_rest()
            if stage.estimator.step == 0:
                keeper.save()
            if stage.progress < 1:
                reporter = Reporter(stage, history, ranks, splits.validation, settings["logging"]["every_steps"])
                fit(stage, ranks, [reporter, keeper])
            stage.keep_output_weights()
            ranks.on_first(partial(save_model, stage.model, folder.path / "stages" / f"{stage.name}.safetensors"))


def _print_result(folder: Path) -> None:
    result = read_result(folder)
    kind = "synthetic " if result["synthetic"] else ""
    print(f"{len(result['per_image'])} {kind}{result['scored_on']} pairs: {describe(result)}")
    print(f"The model, scores and pictures are in {folder}")
