"""A whole run: read the data, train the stages or resume them, score, and save."""

import logging
import warnings
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from lowlight.config.building import check_arguments
from lowlight.config.command import Command
from lowlight.config.composing import Draft
from lowlight.config.schema import Settings
from lowlight.data.listing import Listing
from lowlight.data.loaders import Loaders
from lowlight.data.module import PairsModule
from lowlight.data.pairs import fingerprint
from lowlight.data.relighting.photos import list_photos
from lowlight.data.sources import list_data
from lowlight.data.store import Store
from lowlight.data.traces import fingerprint_pixels
from lowlight.errors import LowlightError, Stopped
from lowlight.evaluation.scoring import Scorer, summarize
from lowlight.files import write_json
from lowlight.hardware.devices import describe_machine, prepare
from lowlight.messages import log, show_messages
from lowlight.models.weights import find_weights
from lowlight.runs.code import fingerprint_code
from lowlight.runs.folder import Run, Work, check_obstacle, claim
from lowlight.runs.identity import decisive
from lowlight.runs.training_images import write_training_images
from lowlight.training.callbacks.checkpointer import Checkpointer
from lowlight.training.callbacks.health_check import HealthCheck
from lowlight.training.checkpoint import load_checkpoint
from lowlight.training.fitting import RESULT_FILES, fit_and_test
from lowlight.training.history import History
from lowlight.training.launch import launch
from lowlight.training.module import Enhancement
from lowlight.training.optimizers import update_rule
from lowlight.training.plan import describe_plan, print_result
from lowlight.training.ranks import Ranks, join
from lowlight.training.reading import read_data
from lowlight.training.record import average_warnings, best_record, cost_record, stage_records, with_epochs
from lowlight.training.schedules import without_interval
from lowlight.training.signals import on_stop_signal
from lowlight.training.stage import Stage
from lowlight.training.start import initial_network, resolve_with_weights


def train(config: Draft | Command, quiet: bool = False, may_extend: bool = True) -> Path:
    """Runs or resumes the run that `config` describes, prints its result unless `quiet`, and returns its folder."""
    command = config if isinstance(config, Command) else resolve_with_weights(config)
    return launch(partial(_run_rank, command, quiet, may_extend), command.settings.trainer)


def _run_rank(command: Command, quiet: bool, may_extend: bool) -> Path:
    with join(command.settings.trainer) as ranks, ExitStack() as held:
        show_messages(logging.INFO if ranks.rank == 0 else logging.ERROR)
        prepare(ranks.device, command.settings.deterministic)
        ranks.on_first(lambda: check_obstacle(command))
        listing = list_data(command.settings.data)
        asked = replace(command, fingerprints=_fingerprints(command.settings, listing))
        if any(other != asked.fingerprints for other in ranks.gather(asked.fingerprints)):
            raise LowlightError("the ranks see different data, starting weights or Python files")
        run = ranks.on_first(lambda: claim(asked, held, may_extend))
        if run.work is Work.NONE:
            log.info(f"{run.path} had already finished, so nothing was trained")
        else:
            data = run.command.settings.data
            if data.source != command.settings.data.source:  # it keeps an earlier release's defaults
                listing = list_data(command.settings.data.model_copy(update={"source": data.source}))
            _run(run, listing, held.enter_context(closing(Store(data.memory_gb))), ranks)
        if not quiet:
            ranks.on_first(lambda: print_result(run.path, run.command.settings))
    return run.path


def _fingerprints(settings: Settings, listing: Listing) -> dict[str, Any]:
    weights = None if settings.weights is None else find_weights(settings.weights)
    found = {
        "data": listing.fingerprint(),
        "listed": [len(part) for part in listing.parts],
        "weights": weights and (fingerprint([weights]) if weights.is_file() else "missing"),
        "code": fingerprint_code(decisive(settings)),
    }
    if settings.data.photos is not None:
        found["photos"] = fingerprint(list_photos(settings.data.photos))
    return found


def _run(run: Run, listing: Listing, store: Store, ranks: Ranks) -> None:
    settings = run.command.settings
    checkpoint = ranks.on_first(lambda: load_checkpoint(run.checkpoint))
    network = initial_network(settings, ranks.device, load_weights=checkpoint is None)
    scorers = partial(Scorer, config_dirs=settings.config_dirs, device=str(ranks.device), insists=False)
    data = read_data(run, listing, store, progress=ranks.rank == 0 and settings.trainer.enable_progress_bar)
    splits, photos = data.splits, data.photos
    if not splits.validation:
        settings = _without_validation(settings)
    scored = getattr(splits, settings.score_on)
    paired = scored[0].pictures == 2
    test_scorer = scorers(settings.lpips if paired else "none", settings.metrics)
    for name in settings.stages.keys() - settings.stage_names():
        _check_stage(name, settings)
    loaders = Loaders(splits.train, ranks.device)
    stages = [Stage(name, settings, network, splits.train, ranks, photos, loaders) for name in settings.stage_names()]
    if run.work is Work.REWRITE:
        log.info(f"{run.path} had already finished. Its deleted results are written again")
    else:
        log.info(describe_plan(run, stages, listing, splits))
        ranks.on_first(lambda: write_training_images(run.path, data.trained_on))
    history = History(checkpoint["history"] if checkpoint else [])
    watched = bool(settings.callbacks or settings.trainer.max_time)
    module = Enhancement(stages, history, scorers(validation=True), settings.logging.every_steps, watched)
    module.test_scorer, module.picture_folder = test_scorer, run.path
    health = HealthCheck(module, splits.validation or splits.train, run.path, pretrained=settings.weights is not None)
    checkpointer = Checkpointer(run, module, health)
    with warnings.catch_warnings(), on_stop_signal(checkpointer.note_signal):
        warnings.filterwarnings("ignore", module="lightning")  # advice on loaders and launchers that does not apply
        pairs = PairsModule(splits, settings.score_on, ranks.rank, ranks.size)
        fit_and_test(run, module, pairs, checkpointer, health, checkpoint)
    module.to(ranks.device)  # Lightning leaves it on the CPU
    if run.work is not Work.REWRITE:  # the scores stay those of the machine that trained it
        result = summarize(module.per_image) | {
            "scored_on": settings.score_on,
            "synthetic": listing.synthetic,
            "pairs": splits.counts(),
            "stages": with_epochs(stage_records(history.rows), stages, settings),
            "best": best_record(history.best()),
            "warnings": ranks.on_first(health.warnings) + data.warnings + average_warnings(module.stage, settings),
            **ranks.on_first(lambda: cost_record(network)),
            "files": RESULT_FILES,
            "fingerprints": run.command.fingerprints
            | {"scored": fingerprint_pixels(splits.traces[pair] for pair in scored)},
            "trained_on": " ".join(sorted(data.trained_on)),
            "data_problems": data.problems,
            "metrics": test_scorer.about(paired),
            "environment": describe_machine(ranks.device, network.bfloat16, ranks.size),
        }
        ranks.on_first(lambda: write_json(run.path / "metrics.json", result))
    if checkpointer.signal:  # it came too late to stop this run, and must still end a sweep
        raise Stopped(checkpointer.signal)


def _without_validation(settings: Settings) -> Settings:
    if settings.score_on == "validation":
        raise LowlightError("score_on=validation needs data.held_out above 0, a val folder or data.validation")
    stages = {name: stage.model_copy(update={"validations": 0}) for name, stage in settings.stages.items()}
    return settings.model_copy(update={"stages": stages})


def _check_stage(name: str, settings: Settings) -> None:
    """Refuses unknown arguments in a stage that is not built."""
    own = settings.stages[name]
    recipes = {"loss": own.loss, "optimizer": update_rule(own.optimizer), "schedule": without_interval(own.schedule)}
    check_arguments(f"stages.{name}", recipes)
