"""What a stage learns from: its crops, and its loss."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from lowlight.config.building import blame, build, build_callable
from lowlight.config.schema import Data
from lowlight.data.augmentation import Augmented
from lowlight.data.batch import Batch
from lowlight.data.crops import Crops, Symmetries
from lowlight.data.loaders import Batches, Loader
from lowlight.data.mosaics import Mosaics
from lowlight.data.relighting import RelitCrops
from lowlight.data.store import StoredPair
from lowlight.data.variations import Variations
from lowlight.errors import LowlightError
from lowlight.losses import Loss
from lowlight.models import Network
from lowlight.models.contract import is_map
from lowlight.optim.batchnorm import restoring_buffers


class Objective(NamedTuple):
    crops: Batches
    loader: Loader
    loss: Loss
    terms: Callable[[Batch], dict[str, Tensor]]  # the loss's, of the network; perhaps compiled
    batch_size: int  # of one forward pass, over all ranks


def check_objective(objective: Objective, network: Network, loss_setting: str) -> None:
    """What the model or the loss cannot do with these crops shows now, and not hours later."""
    batch = objective.loader.batch(range(min(2, len(objective.crops.pairs))), 0)
    with restoring_buffers(network.model):
        with blame(f"model: {network.name} fails on crops of {objective.crops.size} pixels", Exception):
            survey = network.survey(batch.overview, batch.places)
            network(batch.low, survey)
        if isinstance(objective.crops, Augmented) and is_map(survey):
            raise LowlightError(
                f"data.augment: {network.name} reads a map of each whole image, which a mixed or transformed crop no "
                "longer fits. Turn off mixup and transform"
            )
        with blame(loss_setting, Exception):
            if not any(term.requires_grad for term in objective.loss(network, batch).values()):
                raise ValueError("it does not depend on the weights")


def bind(loss: Loss, network: Network, compiled: bool | str) -> Callable[[Batch], dict[str, Tensor]]:
    """With `compiled="cudagraphs"`, a GPU replays the loss and its gradient from one launch each."""

    def terms(batch: Batch) -> dict[str, Tensor]:
        return loss(network, batch)

    if not compiled:
        return terms
    from torch._dynamo import config  # slow to import
    from torch._dynamo.exc import TorchDynamoException

    # Each stage, and each size of batch, is a graph of its own. Dropout and noise must be those of an eager run.
    config.recompile_limit = max(config.recompile_limit, 64)
    options: dict[str, Any] = {"fallback_random": True, "triton.cudagraphs": compiled == "cudagraphs"}
    graphs = torch.compile(terms, dynamic=False, options=options)

    def compiled_terms(batch: Batch) -> dict[str, Tensor]:
        torch.compiler.cudagraph_mark_step_begin()  # the caller is done with the terms of the call before
        with blame(f"compile={str(compiled).lower()} fails here; try it without", TorchDynamoException):
            return graphs(batch)

    return compiled_terms


def build_crops(
    data: Data,
    pairs: Sequence[StoredPair],
    photos: Sequence[StoredPair],
    size: int,
    seed: int,
    overviews: bool,
    mosaic: int | None = None,
) -> Batches:
    if mosaic is not None and pairs[0].pictures == 1:
        raise LowlightError("a stage with mosaics needs references, and the photos are unpaired")
    if mosaic is not None:
        return Mosaics(pairs, size, mosaic, seed)
    crops, augment = _plain_or_relit(data, pairs, photos, size, seed, overviews), data.augment
    if not augment.mixup and augment.transform is None:
        return crops
    transform = None if augment.transform is None else build_callable("data.augment.transform", augment.transform)
    return Augmented(crops, augment.mixup, augment.mixup_probability, transform)


def _plain_or_relit(
    data: Data, pairs: Sequence[StoredPair], photos: Sequence[StoredPair], size: int, seed: int, overviews: bool
) -> Crops | RelitCrops:
    symmetries = Symmetries(data.augment.flip, data.augment.rotate)
    variations = build("data.variations", {"_target_": "lowlight.data.variations.Variations", **data.variations})
    if (variations != Variations() or data.relighting is not None) and pairs[0].pictures == 1:
        setting = "variations" if data.relighting is None else "relighting"
        raise LowlightError(f"data.{setting} is made from references, and the photos are unpaired")
    if data.relighting is None:
        if photos:
            raise LowlightError("only data.relighting reads data.photos. Try experiment=plus, or data=synthetic")
        return Crops(pairs, size, seed, data.hold_crops, variations, overviews, symmetries)
    if variations != Variations():
        raise LowlightError("data.variations and data.relighting do the same job. Give only one")
    if any(pair.draw for pair in pairs):
        raise LowlightError("data.relighting needs fixed images, and the Dataset's are random. Set it to null")
    relighting = build("data.relighting", {"_target_": "lowlight.data.relighting.Relighting", **data.relighting})
    return RelitCrops(pairs, size, seed, data.hold_crops, relighting, photos, symmetries)


def build_loss(setting: str, recipe: Mapping[str, Any], weights: Mapping[str, float] | None = None) -> Loss:
    """Anything but a `Loss` is taken as its only term. `weights` replace those that the recipe has."""
    for name in sorted(set(weights or ()) - set(recipe.get("weights", ()))):
        raise LowlightError(f"late.weights.{name}: {setting} has no such term")
    if weights:
        recipe = {**recipe, "weights": recipe["weights"] | weights}
    made = build_callable(setting, recipe)
    with blame(setting):
        return made if isinstance(made, Loss) else Loss({"total": 1.0}, {"total": made})
