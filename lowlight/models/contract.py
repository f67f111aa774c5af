"""What lowlight asks of a model: any `nn.Module` from (n, 3, h, w) images in [0, 1] to the same.

It may offer more:

    reach = 40                     how many pixels it sees to each side. Only then is it tiled.
    tile_side = 640                the side of its tiles. A light model gains from large ones, as they have less margin.
    size_multiple = 8              what its sides must be multiples of. Otherwise that is found by trying.
    survey(overview)               an (n, k, 1, 1) reading of whole images, from reduced copies. Its crops and tiles
                                   then get that reading: forward(image, survey). A larger one is a map of the
                                   image, and they get their part of it. It may be a tuple of both kinds.
    true_survey(overview, reference)   what training uses in its place, given reduced copies of the references too.
    trained_apart = ("part",)      parts that only a stage which names them trains.
    surveys = False                turns that off, for a class that needs it only under some arguments.
    retinex_layers(image)          its `Layers`, for the losses that need them and for `enhance --layers`.
    output_key = 1                 which item is the image, if it returns a tuple, a list or a dict.
    mixed_precision = False        if it has this switch, it runs in bfloat16 by itself when that is set.

A subclass may see further than its parent, so the first three are not inherited.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import chain
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lowlight.errors import LowlightError, first_line
from lowlight.hardware.precision import uses_bfloat16
from lowlight.models.outputs import OutputKey, describe, item_of, with_tensors
from lowlight.models.retinex import Layers, RetinexModel, Survey

_TRIAL_SIDE = 64


def is_map(survey: Survey | None) -> bool:
    """Whether it is a map of the image, or has one among its parts."""
    if isinstance(survey, tuple):
        return any(map(is_map, survey))
    return survey is not None and survey.shape[2:].numel() > 1


def with_maps(survey: Survey | None, change: Callable[[Tensor], Tensor]) -> Any:
    """The survey, with those parts changed that are maps of the image."""
    if isinstance(survey, tuple):
        return tuple(with_maps(part, change) for part in survey)
    return change(survey) if survey is not None and is_map(survey) else survey


def at_places(survey: Survey | None, places: Tensor | None) -> Any:
    """Crops' parts of their images' survey. See `Batch.places`."""
    if places is None:
        return survey
    return with_maps(survey, lambda part: F.grid_sample(part, places, padding_mode="border", align_corners=False))


class Network:
    """Calls any model in one way, at any size. It is not a Module, so the model's own names stay as they are."""

    def __init__(self, model: Any, precision: str = "float32", output_key: OutputKey | None = None) -> None:
        if not isinstance(model, nn.Module):
            raise LowlightError(f"model: {type(model).__name__} is not a torch.nn.Module")
        self.model: Any = model
        self.name = type(model).__name__
        self.output_key = getattr(model, "output_key", None) if output_key is None else output_key
        self.surveys = self._offers("survey") and getattr(model, "surveys", True)
        self.has_layers = self._offers("retinex_layers")
        # An unknown model may hold an operation that bfloat16 ruins, so `auto` leaves it in float32.
        switches = hasattr(model, "mixed_precision")
        self.bfloat16 = uses_bfloat16(precision, self.device) and (switches or precision != "auto")
        self._autocasts = self.bfloat16 and not switches
        if switches:
            self.model.mixed_precision = self.bfloat16  # type: ignore[assignment]
        self.reach, multiple = self._declared("reach", 0), self._declared("size_multiple", 1)
        self.tile_side = self._declared("tile_side", 1)
        self.multiple, self._least_side = multiple or 1, 1
        if multiple is None:
            self._find_multiple()
            self._find_least_side()

    @property
    def device(self) -> torch.device:
        return next(chain(self.model.parameters(), self.model.buffers()), torch.empty(0)).device

    def survey(self, overview: Tensor | None, places: Tensor | None = None) -> Survey | None:
        if not self.surveys or overview is None:
            return None
        return at_places(self.model.survey(overview.to(self.device)), places)

    def training_survey(
        self, overview: Tensor | None, reference: Tensor | None, places: Tensor | None
    ) -> Survey | None:
        """The survey that the references call for, if the model can tell it. Only a loss may use this."""
        if not self.surveys or overview is None or reference is None or not self._offers("true_survey"):
            return self.survey(overview, places)
        return at_places(self.model.true_survey(overview, reference), places)

    def __call__(self, image: Tensor, survey: Survey | None = None) -> Tensor:
        """The enhanced images, not clipped. Without a `survey`, the image is taken to be the whole image."""
        return self.outputs(image, survey)[1]

    def outputs(self, image: Tensor, survey: Survey | None = None) -> tuple[Any, Tensor]:
        """All that the model returns, and the item of it that is the enhanced images."""
        outputs = self._run(self.model, image, survey)
        return outputs, self._image_in(outputs)

    def layers(self, image: Tensor, survey: Survey | None = None) -> Layers:
        if not self.has_layers:
            raise LowlightError(f"{self.name} has no reflectance and illumination layers")
        layers: Layers = self._run(self.model.retinex_layers, image, survey)
        if type(self.model).forward is not RetinexModel.forward:  # the image is always what `forward` gives
            layers = layers._replace(enhanced=self(image, survey))
        return layers

    @contextmanager
    def in_mode(self, training: bool) -> Iterator[None]:
        modes = {module: module.training for module in self.model.modules()}
        self.model.train(training)
        try:
            yield
        finally:
            for module, mode in modes.items():
                module.training = mode

    def _run(self, function: Any, image: Tensor, survey: Survey | None) -> Any:
        height, width = image.shape[2:]
        pads = self.multiple > 1 or self._least_side > 1
        if pads:
            below, right = (self._padding(side) for side in (height, width))
            pad = partial(F.pad, pad=(0, right, 0, below), mode="replicate")
            image, survey = pad(image), with_maps(survey, pad)
        if not isinstance(self.model, RetinexModel):  # it may `view` its input, or write into it
            image = image.clone(memory_format=torch.contiguous_format)
        with torch.autocast(image.device.type, torch.bfloat16) if self._autocasts else nullcontext():
            output = function(image) if survey is None else function(image, survey)
        picture = self._image_in(output)
        if not isinstance(picture, Tensor) or picture.shape != image.shape:
            message = f"must return one tensor of its input's shape, {tuple(image.shape)}, not {describe(picture)}"
            advice = ". Say which item is the image: output_key=KEY in training, and --output-key KEY elsewhere"
            raise LowlightError(f"{self.name} {message}{'' if isinstance(output, Tensor) else advice}")

        def trim(item: Tensor) -> Tensor:
            if pads and item.shape[-2:] == image.shape[2:]:
                item = item[..., :height, :width]
            return item.to(image.dtype) if item.is_floating_point() else item

        return with_tensors(output, trim)

    def _image_in(self, outputs: Any) -> Any:
        """A lone tensor needs no key, since some models return more only while they train."""
        if isinstance(outputs, Layers):
            return outputs.enhanced
        if self.output_key is None or isinstance(outputs, Tensor):
            return outputs
        try:
            return item_of(outputs, self.output_key)
        except LookupError as error:
            raise LowlightError(f"the output key does not fit what {self.name} returns: {error}") from error

    def _padding(self, side: int) -> Any:
        enough = torch.sym_max(side, self._least_side)
        return enough + -enough % self.multiple - side

    def _find_multiple(self) -> None:
        """The least number whose odd multiples it takes: a power of 2, or one of those times a window of 3, 5 or 7."""
        for self.multiple in (window * 2**power for window in (1, 3, 5, 7) for power in range(8 if window == 1 else 5)):
            odd = _TRIAL_SIDE // self.multiple | 1
            if (error := self._failure(odd * self.multiple, (odd + 2) * self.multiple)) is None:
                return
        assert error is not None
        if isinstance(error, LowlightError):
            raise error
        raise LowlightError(f"{self.name} fails on (n, 3, h, w) images: {first_line(error)}") from error

    def _find_least_side(self) -> None:
        """A small image may vanish in the model's halvings, or be too small to reflect."""
        sides = (2**power for power in range(7))
        self._least_side = next((side for side in sides if not self._failure(side, side)), _TRIAL_SIDE + self.multiple)

    def _failure(self, height: int, width: int) -> Exception | None:
        try:
            with self.in_mode(training=False), torch.no_grad():
                self(torch.linspace(0, 0.5, 3 * height * width, device=self.device).view(1, 3, height, width))
        except Exception as error:  # a model can raise anything
            return error
        return None

    def _offers(self, method: str) -> bool:
        return callable(getattr(type(self.model), method, None))

    def _declared(self, name: str, least: int) -> int | None:
        value = vars(self.model).get(name, vars(type(self.model)).get(name))
        value = getattr(self.model, name) if isinstance(value, property) else value
        if value is not None and not (isinstance(value, int) and value >= least):
            raise LowlightError(f"{self.name}.{name} must be a whole number, {least} or more, not {value!r}")
        return value
