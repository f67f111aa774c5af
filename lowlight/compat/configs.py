"""The `config.yaml` of earlier releases' runs: version 1 is 0.3.0's, and version 2 is 0.6.0's."""

import re

from lowlight.config import schema
from lowlight.config.keys import Values

# What earlier releases did before these were settings. A run's identity leaves them out, so that it equals theirs.
IMPLIED = {
    "*.counts": "gradients",
    "accumulate": 1,
    "ema": 0,
    "data.augment.flip": True,
    "data.augment.rotate": True,
    "data.augment.mixup": 0,
    "data.augment.mixup_probability": 1,
    "model.metered": False,
    "model.learned_exposure": False,
    "*schedule._target_": "lowlight.training.schedules.Cosine",
    "*loss.weights.colour": 0,
    "*optimizer.estimator.at_once": True,
}


def upgrade_config(stored: Values) -> Values:
    """The file's content, in today's format."""
    if stored["format_version"] == 1:
        stored = _from_version_1(stored)
    if stored["format_version"] == 2:
        stored = _from_version_2(stored)
    return stored


def _from_version_1(stored: Values) -> Values:
    cosine = {"_target_": "lowlight.training.schedules.Cosine"}
    stages = {name: _known(schema.Stage, stage) | {"schedule": cosine} for name, stage in stored["stages"].items()}
    settings = _known(schema.Settings, stored) | {"schedule": cosine, "stages": stages}
    settings |= {"data": _known(schema.Data, stored["data"]), "trainer": {}, "logging": {}}
    settings |= {"steps": None, "logger": None, "callbacks": {}}  # whatever they held, it had no effect
    return {"format_version": 2} | settings | {"given": None, "fingerprints": stored["fingerprints"], "split_rule": 1}


def _known(section: type[schema.Section], values: Values) -> Values:
    """Version 1 also kept settings that nothing read."""
    return {key: value for key, value in values.items() if key in section.model_fields}


def _from_version_2(stored: Values) -> Values:
    stages = {name: stage | {"loss": _moved(stage["loss"])} for name, stage in stored["stages"].items()}
    moved = {"model": _moved(stored["model"]), "loss": _moved(stored["loss"]), "stages": stages}
    return stored | moved | {"format_version": 3, "release": "0.3.0" if stored["given"] is None else "0.6.0"}


def _moved(recipe: Values) -> Values:
    if recipe["_target_"] == "lowlight.losses.MatchedLoss":
        return recipe | {"_target_": "lowlight.compat.matched_loss.MatchedLoss"}
    if recipe["_target_"] == "lowlight.models.RetinexPlus" and recipe.get("revision") in (1, 2):
        return recipe | {"_target_": "lowlight.compat.retinex_plus.RetinexPlus"}
    if recipe["_target_"] == "lowlight.models.RetinexPlus":
        return recipe | {"_target_": "lowlight.compat.retinex_plus_3.RetinexPlus"}
    if recipe["_target_"] == "lowlight.losses.MeteredLoss":
        return recipe | {"_target_": "lowlight.compat.retinex_plus_3.loss.MeteredLoss"}
    return recipe


def without_weights_number(name: str) -> str:
    """When 0.6.0 resumed a run that began from older shipped weights, it stored `retinex_net_1` for `retinex_net`."""
    return re.sub(r"^(retinex_net|retinex_plus)_\d$", r"\1", name)
