"""The manual's examples run, its links lead somewhere, and its generated parts are current."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import av
import pytest
import torch
import write_docs
from helpers import REPOSITORY, picture, save

from lowlight.cli import main
from lowlight.cli.parser import make_parser
from lowlight.config.command import resolve
from lowlight.config.composing import compose
from lowlight.studies.reproduction.settings import read_settings

MANUAL = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
OTHERS = "CHANGELOG.md", "results/README.md", "examples/README.md", "data/README.md", "lowlight/weights/README.md"
PAGES = [*write_docs.pages(), *(REPOSITORY / name for name in OTHERS)]
_ELSEWHERE = re.compile(r"doctor|trainer=ddp|slurm")  # these need several processes, and have tests of their own


def name_of(page):
    return page.relative_to(REPOSITORY).as_posix()


def commands_in(page):
    """The arguments of each call of lowlight in the page's shell blocks."""
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL)).replace("\\\n", "")
    calls = re.findall(r"^(?:docker run .* )?(python train\.py|lowlight) ?(.*)", blocks, re.MULTILINE)
    return [["train"] * ("train.py" in program) + shlex.split(rest, comments=True) for program, rest in calls]


@pytest.mark.parametrize("page", write_docs.pages(), ids=name_of)
def test_generated_parts_are_current(page):
    assert page.read_text("utf-8") == write_docs.rewritten(page), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_headings(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text("utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], link


def test_the_reference_explains_every_setting_that_holds_a_value():
    text = (REPOSITORY / "docs/settings.md").read_text("utf-8")
    settings = resolve(compose("experiment=cpu")).settings
    for section in (settings, settings.data, settings.data.augment, settings.stages["finetune"], settings.trainer):
        for name, value in section.model_dump(exclude={"config_dirs"}).items():
            assert isinstance(value, dict) or re.search(rf"[`.]{name}[`=]", text), name


@pytest.mark.parametrize("page", write_docs.pages(), ids=name_of)
def test_every_command_parses(page):
    for words in commands_in(page):
        if words[0] in ("reproduce", "tune"):
            read_settings(make_parser().parse_args(words).overrides)
        elif words[0] != "train" and "--help" not in words:
            make_parser().parse_args(words)


@pytest.fixture
def readers_folder(pairs_root, tmp_path, monkeypatch, quick_endings):
    """The files that the pages say to save, and the images that they take for granted."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    manual = "".join(page.read_text("utf-8") for page in MANUAL)
    files = dict(re.findall(r"Save\s+this as `([^`]+)`.*?```\w+\n(.*?)```", manual, re.DOTALL))
    files["mine.py"] = (
        "import torch\n"
        "def Pairs(folder):\n"
        "    return [(high / 5, high) for high in torch.rand(12, 3, 40, 40, generator=torch.manual_seed(0))]\n"
    )
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    for source, name in (("our485", "pairs/train"), ("eval15", "pairs/test"), ("eval15/low", "holiday")):
        shutil.copytree(pairs_root / source, name)
    for source, name in (("our485/high", "photos"), ("our485/low", "dark_photos")):
        shutil.copytree(pairs_root / source, name)
    dark = picture(0) // 5
    save(Path("night.jpg"), dark)
    with av.open("party.mp4", "w") as file:
        stream = file.add_stream("libx264", 25, width=64, height=48)
        for frame in (av.VideoFrame.from_ndarray(dark, "rgb24"), None):
            file.mux(stream.encode(frame))
    torch.save(__import__("mynet").Net(width=16).state_dict(), "theirs.pth")
    yield
    for name in ("mynet", "mine"):
        sys.modules.pop(name, None)


def shortened(words):
    """The same command with a budget of seconds, on the made-up pairs in place of LOL, and with no download."""
    given = " ".join(words)
    data = [] if re.search(r"\bdata(\.root)?=", given) else ["data.root=pairs"]
    if words[0] in ("evaluate", "score"):
        return [*words, "--lpips=none"]
    if words[0] in ("reproduce", "tune"):
        short = ["budget=smoke", "budget.trial_steps=1", "optimizers=[sgd]", "methods=[input]", "tuning.extra_rates=0"]
        return [*(word for word in words if not word.startswith("budget=")), *data, *short, "lpips=none"]
    if words[0] != "train" or "--cfg" in words:
        return words
    short = "steps=2 data.crop=32 data.batch_size=2 stages.finetune.late=null stages.finetune.progressive=null"
    short += " stages.decompose.gradients=1 stages.enhance.gradients=1" * (
        not re.search("experiment=[^p]|custom|weights=", given)
    )
    short += " stages.exposure.gradients=1" * (not re.search("experiment=|model[=.]|weights=", given))
    short += " logger.offline=true" * ("wandb" in given)
    return [*words, *data, *short.split(), "lpips=none", "metrics=[psnr]", "precision=float32", "--device=cpu"]


@pytest.mark.slow
@pytest.mark.usefixtures("readers_folder")
@pytest.mark.parametrize("page", [page for page in MANUAL if commands_in(page)], ids=name_of)
def test_the_examples_run_in_their_order(page, capsys):
    for words in commands_in(page):
        if "--help" in words or _ELSEWHERE.search(" ".join(words)):
            continue
        main(shortened(words))
        if "-o" in words:
            assert Path(words[words.index("-o") + 1]).exists()
        elif words[0] == "train" and "--cfg" not in words:
            assert "model.safetensors" in capsys.readouterr().out
