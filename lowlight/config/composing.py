"""From a command line to unchecked settings, through Hydra: the groups' files, then the experiment, then overrides."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from lowlight.config.advice import ONE_OPTIMIZER
from lowlight.config.keys import Values, flatten, lookup, matches, nearest, unknown
from lowlight.config.origins import COMMAND_LINE, Origins, global_files, is_users, take_origins
from lowlight.config.sources import OURS, PATH_KEY, Folders, primary_config
from lowlight.errors import LowlightError
from lowlight.hardware.devices import uses_cuda

_ON_A_GPU = {"train": "experiment=gpu", "reproduce": "budget=paper"}  # in place of the file's own default
_QUOTES = "'\""


@dataclass(frozen=True)
class Draft:
    """Settings as they were composed: not yet checked, and with their ${...} references."""

    values: Values
    origins: Origins
    global_files: list[str]
    file_keys: list[str]  # those that some file sets
    overrides: tuple[str, ...]  # as they were typed
    choices: list[str]  # the overrides that choose a group's file, such as "optimizer=adam"
    config_dirs: tuple[str, ...] = ()
    obstacle: str | None = None  # why no new run can start from it, though a stopped one might resume

    @property
    def given(self) -> list[str]:
        """What the user set, on the command line or in their own files: keys, and choices of files."""
        return sorted({*self.choices, *(key for key, origin in self.origins.items() if is_users(origin))})


def compose(*overrides: str, config_dirs: Sequence[str] = (), name: str = "train", defaults: Path = OURS) -> Draft:
    """What `lowlight NAME OVERRIDES` asks for. `config_dirs` hold the user's files, and `defaults` holds ours."""
    folders = Folders.of([defaults, *map(Path, config_dirs)])
    missing = missing_choices(overrides, folders)
    spelled = [spell(line, folders) for line in overrides if line not in missing]
    draft = _compose(name, spelled, folders)
    default = _ON_A_GPU.get(name, "")
    chosen = any(choice.partition("=")[0] == default.partition("=")[0] for choice in [*draft.choices, *missing])
    device = str(draft.values.get("device") or lookup(draft.values, "trainer.accelerator") or "auto")
    if default and not chosen and device.startswith(("auto", "cuda", "gpu")) and uses_cuda(device):
        draft = replace(_compose(name, [*spelled, default], folders), choices=draft.choices)
    obstacle = None
    for line in missing:
        group, _, option = line.lstrip("+").partition("=")
        group = group.partition("@")[0]
        obstacle = f"there is no {group}/{option}.yaml. The choices are: {', '.join(folders.list(group, None))}"
    choices = [*draft.choices, *(line.lstrip("+") for line in missing)]
    own_folders = tuple(str(folder) for folder in folders.folders[1:])
    return replace(draft, overrides=overrides, choices=choices, config_dirs=own_folders, obstacle=obstacle)


def compose_study(name: str, overrides: Sequence[str], paths: Sequence[str], open_keys: Sequence[str]) -> Values:
    """A study has no schema: its keys are those of its YAML files, and any below `open_keys`."""
    draft = compose(*overrides, name=name)
    if draft.obstacle:
        raise LowlightError(draft.obstacle)
    for key, origin in draft.origins.items():
        is_known = matches(key, open_keys) or any(matches(known, [key]) for known in draft.file_keys)
        if origin == COMMAND_LINE and not is_known:
            raise LowlightError(unknown(key, nearest(key, draft.file_keys)))
    return plain(draft.values, *paths)


def _compose(name: str, spelled: Sequence[str], folders: Folders) -> Draft:
    GlobalHydra.instance().clear()  # a job of `hydra.main` composes again
    with plain_errors(), hydra.initialize(version_base="1.3", config_path=None):
        values: Any = OmegaConf.to_container(hydra.compose(primary_config(name), [folders.as_override(), *spelled]))
    files, origins = global_files(values), take_origins(values)
    file_keys, choices = [key for key in origins if "=" not in key], []
    for override in OverridesParser.create().parse_overrides(list(spelled)):
        key, value = override.get_key_element().lstrip("+~"), override.value()
        if override.is_hydra_override():
            continue
        if folders.is_group(override.key_or_group):
            choices.append(f"{key}={value}")
        else:
            origins |= dict.fromkeys(flatten({key: value}) or [key], COMMAND_LINE)
    return Draft(values, origins, files, file_keys, (), choices)


def missing_choices(overrides: Sequence[str], folders: Folders) -> list[str]:
    """The overrides that choose a file which is not there. An earlier release may have had it."""
    found = (re.fullmatch(r"\+*([\w/]+)(?:@[\w.]+)?=([\w.-]+)", line) for line in overrides)
    choices = [match for match in found if match and folders.is_group(match[1]) and not match[1].startswith("hydra")]
    return [match[0] for match in choices if match[2] != "null" and not folders.is_config(f"{match[1]}/{match[2]}")]


def spell(line: str, folders: Folders, sweeps: bool = False) -> str:
    """An override as Hydra must get it. A `+` makes no difference, and a path stays as it was typed."""
    key, equals, value = line.lstrip("+").partition("=")
    if not equals or key.startswith(("~", "hydra.", "hydra/")):
        return line
    if key == "optimizer" and re.fullmatch(r"\[.*,.*\]", value):
        raise LowlightError(f"{line}: {ONE_OPTIMIZER}")
    if "@" in key or folders.is_group(key):
        value = f"'{value}'" if re.fullmatch(r"[\d.]+", value) else value  # a file may be called 2.yaml
        is_ours = (folders.folders[0] / key).is_dir() and "/" not in key
        return f"{key}={value}" if is_ours else line
    if PATH_KEY.fullmatch(key) and not re.fullmatch(r"""null|'.*'|".*"|\{.*\}|choice\(.*\)""", value):
        paths = re.split(r",(?![^{]*\}|[^\[]*\])", value) if sweeps else [value]
        value = ",".join(_quoted(path, may_be_list=key == "data.root") for path in paths)
    return f"++{key}={value}"


def _quoted(path: str, may_be_list: bool = False) -> str:
    if may_be_list and re.fullmatch(r"\[.*\]", path) and not os.path.exists(path):  # noqa: PTH110 (it takes any text)
        items = re.findall(r"""\s*('(?:\\.|[^'])*'|"(?:\\.|[^"])*"|[^,]+)""", path[1:-1])
        return f"[{','.join(item if item[0] in _QUOTES else _quoted(item.strip()) for item in items)}]"
    return path if path == "null" else QuotedString(path, Quote.single).with_quotes()


def plain(values: Values, *paths: str) -> Values:
    """The values with their ${...} references resolved. In the `paths`, a leading ~ is the home folder."""
    with plain_errors():
        config = OmegaConf.create(values)
        for key in paths:
            if OmegaConf.is_list(path := OmegaConf.select(config, key)):
                raise LowlightError(f"{key} must be one path here, and not a list")
            if path is not None:
                OmegaConf.update(config, key, str(Path(path).expanduser()))
        settings: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    return settings


@contextmanager
def plain_errors() -> Iterator[None]:
    """Hydra's and OmegaConf's complaints, as faults in a setting."""
    try:
        yield
    except MissingMandatoryValue as error:
        raise LowlightError(f"{error.full_key} must be given") from error
    except (HydraException, OmegaConfBaseException) as error:
        cause = str(error) or str(error.__cause__)
        raise LowlightError(cause.split("\nConfig search path")[0].split("\nSee https:")[0].strip()) from error
