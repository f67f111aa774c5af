"""Typed settings, and YAML files as people save them."""

import re
import shutil

import pytest
import yaml

from lowlight.cli import main
from lowlight.config.command import resolve
from lowlight.config.composing import compose
from lowlight.config.sources import OURS, read_yaml
from lowlight.errors import LowlightError

TEXT = "# @package _global_\ndefaults: [smoke, _self_]\nseed: 3\nrun_dir: 1.10\n"


def settings(*overrides):
    return resolve(compose("trainer.accelerator=cpu", *overrides)).settings


@pytest.fixture
def with_file(tmp_path, monkeypatch):
    """The settings that the command line ends up with, given a file in --config-dir."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "lowlight.training.run.train", lambda command, _: found.append(command.settings) or tmp_path / "run"
    )
    found = []

    def with_file(name, content, *arguments):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
        main(["train", "--config-dir", str(tmp_path), *arguments])
        return found

    return with_file


@pytest.mark.parametrize(
    ("override", "advice"),
    [
        ("lr=0.01", "no setting lr; did you mean optimizer.lr"),
        ("+lr=0.01", "no setting lr; did you mean optimizer.lr"),
        ("+stages.finetune.clipp=1", "did you mean stages.finetune.clip"),
        ("+data.batchsize=4", "did you mean data.batch_size"),
        ("optimiser.lr=1", "no setting optimiser.lr; did you mean optimizer.lr"),
        ("crop=64", "did you mean data.crop"),
        ("+trainer.max_stepz=1", "did you mean trainer.max_steps"),
        ("trainer.max_epochs=1", "no setting trainer.max_epochs; did you mean epochs"),
        ("trainer.gradient_clip_val=1", "did you mean stages.finetune.clip"),
        ("stages.finetun.gradients=5", "no setting stages.finetun.gradients; did you mean stages.finetune"),
        ("optimizer.lrr=1", "no setting optimizer.lrr; did you mean optimizer.lr"),
        ("optimizer.estimator.max_perod=1", "did you mean optimizer.estimator.max_period"),
        ("loss.groups.membres=1", "did you mean loss.groups.members"),
        ("data.source.exposure=1", "did you mean data.source.exposures"),
        ("data.variations.backlight=0.1", "did you mean data.variations.backlit"),
        ("logger.nmae=x", "logger: .*'nmae'"),
        ("data=3", "data/3"),
        ("stages.finetune=3", "stages.finetune must hold settings"),
    ],
)
def test_an_unknown_key_is_refused_with_the_nearest_right_one(run, override, advice):
    with pytest.raises(LowlightError, match=advice):
        run(override)


def test_so_is_one_in_a_stage_that_does_not_run(run):
    with pytest.raises(LowlightError, match=r"stages\.enhance\.optimizer\.lrr"):
        run("first_stage=finetune", "stages.enhance.optimizer.lrr=1")


def test_a_plus_makes_no_difference():
    words = ["stages.finetune.counts=steps", "data.variations={well_lit:0.1}", "trainer.max_steps=5", "logger=csv"]
    assert settings(*words) == settings(*(f"+{word}" for word in words)) != settings()


@pytest.mark.parametrize("path", ["1.10", "2026_10_05", "1e3", "007", "true", "my runs (2)/a,b=c", "夜/it's", "a\\b"])
def test_a_path_stays_as_typed(path):
    found = settings(f"run_dir={path}", f"data.root={path}", f"weights={path}")
    assert found.run_dir == found.data.root == found.data.source["root"] == found.weights == path


def test_a_sweep_over_paths_and_an_interpolated_one(with_file):
    found = with_file("unused", b"", "-m", "experiment=smoke", "data.root=1.10,2_0", "run_dir=at ${data.root}")
    assert [item.run_dir for item in found] == ["at 1.10", "at 2_0"]


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        f"---\n{TEXT}...\n".encode(),
        f"# Größe {'x' * 600}\n\n{TEXT}".encode(),
        TEXT.partition("\n")[2].encode(),
    ],
)
def test_an_experiment_is_applied_however_it_was_saved(with_file, content):
    [found] = with_file("experiment/mine.yaml", content, "experiment=mine")
    assert (found.name, found.seed, found.run_dir) == ("smoke", 3, "1.10")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("mine.yaml", f"{TEXT}data:\n\tcrop: 32\n".encode(), r"mine\.yaml, line 6"),
        ("mine.yaml", f"{TEXT}seed: 4\n".encode(), r"mine\.yaml.*duplicate key seed"),
        ("mine.yaml", f"{TEXT}---\nseed: 4\n".encode(), r"mine\.yaml, line 5"),
        ("mine.yaml", f"{TEXT}# Größe".encode("cp1252"), r"mine\.yaml is not Unicode"),
        ("mine.yaml", b"seed=3", r"mine\.yaml must hold settings"),
        ("mine.yaml", f"{TEXT}data:\ncrop: 32\n".encode(), "data must hold settings, indented"),
        ("mine.yaml", f"{TEXT}data.crop: 40\n".encode(), "no setting data.crop"),
        ("mine.yml", TEXT.encode(), r"must be called mine\.yaml"),
        ("cpu.yaml", TEXT.encode(), r"cpu\.yaml is hidden by"),
    ],
)
def test_or_else_it_is_refused_by_name(with_file, name, content, cause):
    with pytest.raises(SystemExit, match=cause):
        with_file(f"experiment/{name}", content, f"experiment={name.partition('.')[0]}")


def test_a_model_is_one_yaml_file(with_file):
    [found] = with_file("model/mine.yaml", b"_target_: own_models.Local\nwidth: 3", "model=mine", "experiment=demo")
    assert (found.model["width"], found.stage_names(), list(found.loss["weights"])) == (3, ["finetune"], ["l1", "ssim"])


def test_a_failed_job_says_only_its_error(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="nowhere is not a folder"):
        main(["train", "experiment=smoke", "data.root=nowhere"])
    assert not capsys.readouterr().err


def listed(capsys, *arguments):
    main(["train", "trainer.accelerator=cpu", "--cfg", "job", *arguments])
    return capsys.readouterr().out


@pytest.mark.parametrize("experiment", sorted(path.stem for path in (OURS / "experiment").glob("*.yaml")))
@pytest.mark.slow
def test_a_copy_or_a_child_of_an_experiment_behaves_the_same(tmp_path, experiment):
    (tmp_path / "experiment").mkdir()
    shutil.copy(OURS / f"experiment/{experiment}.yaml", tmp_path / "experiment/copy.yaml")
    (tmp_path / "experiment/child.yaml").write_text(f"defaults: [{experiment}, _self_]")
    for words in ([], ["optimizer=sgd", "steps=7"]):
        found = [
            resolve(compose(f"experiment={name}", "trainer.accelerator=cpu", *words, config_dirs=[tmp_path])).settings
            for name in (experiment, "copy", "child")
        ]
        assert found[0] == found[1] == found[2]


@pytest.mark.parametrize(
    "other_case",
    [
        "weights=retinex_plus",
        "weights=retinex_net",
        "first_stage=finetune",
        "stages.enhance.gradients=0",
        "model=retinex_plus",
        "model=custom model._target_=own_models.Gain",
        "loss=supervised",
    ],
)
def test_a_tuned_learning_rate_reaches_no_other_case(capsys, other_case):
    own = read_yaml(OURS / "optimizer/stnadam_sarah.yaml")[0]["lr"]
    assert yaml.safe_load(listed(capsys, "optimizer=stnadam_sarah", *other_case.split()))["optimizer"]["lr"] == own
    assert settings().optimizer["lr"] != own


def test_the_listing_names_each_values_origin_and_the_user_beats_a_case(capsys, tmp_path):
    (tmp_path / "optimizer").mkdir()
    (tmp_path / "optimizer/mine.yaml").write_text("defaults: [stnadam_sarah, _self_]\nlr: 0.5")
    for words, origin in [
        ([], "configs/experiment/cpu.yaml, cases.tuned"),
        (["first_stage=finetune"], "configs/optimizer/stnadam_sarah.yaml"),
        (["optimizer.lr=0.5"], "command line"),
        (["seed=1", "--config-dir", str(tmp_path), "optimizer=mine"], str(tmp_path / "optimizer/mine.yaml")),
    ]:
        assert re.search(r"(?m)^  lr: \S+ +# (.*)", listed(capsys, *words))[1] == origin


def test_a_one_stage_experiment_needs_only_its_steps(with_file):
    content = b"defaults: [{override /model: custom}]\nmodel: {_target_: own_models.Gain}\nsteps: 2"
    [found] = with_file("experiment/mine.yaml", content, "experiment=mine")
    assert (found.stage_names(), found.stages["finetune"].gradients) == (["finetune"], 2)


def test_a_saved_config_runs_again_and_takes_overrides(run, tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    saved = str(run("stages.enhance.optimizer.lr=0.002") / "config.yaml")
    main(["train", saved, "run_dir=again"])
    assert (tmp_path / "again/model.safetensors").read_bytes() == (tmp_path / "run/model.safetensors").read_bytes()
    capsys.readouterr()
    for change in (["seed=3", "optimizer.lr=0.5", "data.crop=40", "data.root=moved"], ["optimizer=adam", "logger=csv"]):
        from_saved = yaml.safe_load(listed(capsys, saved, *change, "--resolve")) | {"config_dirs": []}
        assert from_saved == yaml.safe_load(
            listed(capsys, *tiny, "stages.enhance.optimizer.lr=0.002", *change, "--resolve")
        )


def test_a_sweep_goes_on_after_a_failed_run_and_then_fails(tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=r"1 of 2 runs failed\. The first: optimizer: lr must be"):
        main(["train", *tiny, "-m", "optimizer.lr=-1,0.01", "steps=1"])
    assert "prints this again" in capsys.readouterr().out
