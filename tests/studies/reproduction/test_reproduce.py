import csv
import dataclasses
import json
import os
import shutil
import sys

import numpy as np
import pytest
import torch
from helpers import REPOSITORY, weights, write_pairs

from lowlight.cli import main
from lowlight.config.command import resolve
from lowlight.config.composing import compose
from lowlight.errors import Diverged, LowlightError
from lowlight.evaluation.scoring import Scorer, score_folders
from lowlight.photos.reading import read_rgb
from lowlight.studies.grids import best_rate
from lowlight.studies.reproduction import cells, records, run, tuning
from lowlight.studies.reproduction.dataset import prepare
from lowlight.studies.reproduction.measure import add_noise
from lowlight.studies.reproduction.settings import read_settings, rule
from lowlight.studies.reproduction.workers import run_tasks


@pytest.fixture(autouse=True)
def _undrawn(monkeypatch):
    """Drawing would take most of the time."""
    monkeypatch.setattr("lowlight.training.fitting.curves", lambda _: b"")
    monkeypatch.setattr("lowlight.studies.reproduction.figures._grid", lambda panels, _: str(len(panels)).encode())
    monkeypatch.setattr("lowlight.studies.reproduction.figures.as_png", lambda _: b"")


@pytest.fixture
def command(pairs_root, tmp_path):
    def command(name, *settings):
        tiny = 'overrides=["model.channels=8","data.batch_size=4","trainer.accelerator=cpu","precision=float32"]'
        few = ["methods=[input,dehz]", "optimizers=[sadam,stnadam_sgd]", "budget.gradients=4", "budget.crop_to=40"]
        few += ["ablations.held_sgd=null", "tuning.extra_rates=0"]
        places = [f"data.root={pairs_root}", f"run_dir={tmp_path / 'out'}"]
        main([name, "budget=smoke", "lpips=none", tiny, *few, *places, *settings])
        return tmp_path / "out"

    return command


def contents(folder, pattern):
    return {path: path.read_bytes() for path in folder.glob(pattern)}


def table(path):
    return {line["method"]: line for line in csv.DictReader(path.read_text().splitlines())}


def test_an_adjusted_illumination_above_1_is_not_drawn_as_plain_white(command):
    pictures = command("reproduce", "only=[seed0/retinex_net]") / "pictures/seed0/retinex_net"
    adjusted = read_rgb(pictures / "0-low-adjusted.png")  # an all but untrained Enhance-Net gives about 1
    assert np.median(adjusted) == pytest.approx(255 / 3, rel=0.25)


@pytest.mark.slow
def test_it_makes_the_tables_and_needs_only_records_to_go_on(command, pairs_root, tmp_path):
    out = command("reproduce", "only=[methods/*,seed0/sadam]")
    assert list(table(out / "table2.csv")) == ["Input", "DeHz", "Retinex-Net", "SAdam"]
    assert "cropped to a square of 40 pixels" in (out / "table2.md").read_text("utf-8")
    first = contents(out, "records/*/*")
    assert not any(str(tmp_path.parent).encode() in record for record in first.values())

    shutil.rmtree(out / "runs")
    command("reproduce")
    assert first.items() < contents(out, "records/*/*").items()
    lines = table(out / "table2.csv")
    references = next(out.glob("data/*/test/high"))
    scored = score_folders(out / "runs/seed0/stnadam_sgd/enhanced", references, Scorer())
    assert float(lines["STNAdam-SGD"]["psnr"]) == pytest.approx(scored["psnr"], abs=0.05)
    assert float(lines["STNAdam-SGD"]["training_gradients"]) == float(lines["SAdam"]["training_gradients"]) == 4
    assert [path.stem for path in sorted(out.glob("figures/*"))] == [
        "curves",
        "errors",
        *(f"figure{n}" for n in (2, 3, 6, 7)),
    ]
    layers = {"low-enhanced", "low-reflectance", "low-illumination", "low-adjusted", "noisy-enhanced"}
    for row, kept in (
        ("seed0/retinex_net", layers),
        ("methods/input", {"low-enhanced", "high-enhanced", "noisy-enhanced"}),
    ):
        assert {path.stem.removeprefix("0-") for path in out.glob(f"pictures/{row}/0-*")} == kept
    [tracks] = table(out / "tracks.csv").values()
    assert tracks["x_psnr"] == lines["SAdam"]["psnr"] != tracks["psnr"] == lines["STNAdam-SGD"]["psnr"]

    shutil.copytree(out / "records", tmp_path / "elsewhere/records")
    main(["report", str(tmp_path / "elsewhere")])
    for name in ("table2.md", "table2.tex", "table3.csv"):
        assert (tmp_path / "elsewhere" / name).read_bytes() == (out / name).read_bytes()

    write_pairs(shutil.copytree(pairs_root, tmp_path / "more") / "our485", [50])
    before = contents(out, "*.*")
    for change, cause in [
        ("noise.sigma=9", "noise.sigma was 5.0"),
        ("budget.rates.sadam=0.5", "optimizer.lr"),
        (f"data.root={tmp_path / 'more'}", "data was"),
    ]:
        with pytest.raises(SystemExit, match=f"made another way: .*{cause}"):
            command("reproduce", change)
    assert contents(out, "*.*") == before

    (out / "records/seed0/sadam.json").unlink()
    shutil.copy(out / "runs/seed0/stnadam_sgd/model.safetensors", out / "runs/seed0/retinex_net")
    with pytest.raises(SystemExit, match="seed0/sadam failed"):  # its start is no longer the other rows'
        command("reproduce")


@pytest.mark.slow
def test_the_ablations_change_what_they_say_and_divergence_is_a_result(command, monkeypatch):
    train = cells.train

    def fail_one(command, **options):
        if command.settings.loss["weights"]["nuclear"] == 0:
            raise Diverged("training diverged")
        return train(command, **options)

    monkeypatch.setattr(cells, "train", fail_one)
    out = command("reproduce", "methods=[]", "optimizers=[stnadam_sarah]", "budget.gradients=8")
    lines = table(out / "ablations.csv")
    held = json.loads((out / "records/seed0/held_sarah.json").read_text())
    assert held["config"]["data.hold_crops"] > 10**6
    assert held["config"]["schedule._target_"].endswith("Constant")
    assert list(table(out / "estimators.csv")) == ["STNAdam-SARAH", "STNAdam-SARAH, held crops"]
    assert lines["without the l1/2 and nuclear terms"]["diverged"] == "1"
    literal = json.loads((out / "records/seed0/literal_intervals.json").read_text())
    assert literal["config"]["optimizer.intervals._target_"].endswith("PaperIntervals")
    assert list(table(out / "table2.csv")) == ["Retinex-Net", "STNAdam-SARAH"]


def test_a_seed_goes_on_from_its_records_and_the_weights_of_its_start(command, tmp_path):
    out, start = command("reproduce", "only=[seed0/retinex_net]"), "runs/seed0/retinex_net/model.safetensors"
    other = shutil.copytree(out / "records", tmp_path / "other/records").parent
    (other / start).parent.mkdir(parents=True)
    shutil.copy(out / start, other / start)
    command("reproduce", "only=[seed0/sadam]", f"run_dir={other}")
    assert (other / "records/seed0/sadam.json").exists()
    assert list((other / start).parent.iterdir()) == [other / start]


def test_a_record_that_lacks_its_lpips_is_made_again(command, monkeypatch):
    monkeypatch.setattr("lowlight.evaluation.metrics.perceptual._network", lambda _: torch.nn.Identity())
    monkeypatch.setattr("lowlight.evaluation.metrics.perceptual.LPIPS.__call__", lambda _, x, y: 0.5)
    arguments = "reproduce", "lpips=vgg", "seeds=[]", "methods=[input]"
    path = command(*arguments) / "records/methods/input.json"
    path.write_text(path.read_text().replace("lpips_vgg", "other"))
    assert table(command(*arguments) / "table2.csv")["Input"]["lpips"] == "0.5"


def test_tuning_never_scores_a_test_picture(command, capsys):
    out = command("tune", "tuning.rates.sadam=[0.01,0.1]")
    trials = list(csv.DictReader((out / "trials.csv").read_text().splitlines()))
    assert [(trial["optimizer"], trial["lr"]) for trial in trials] == [("sadam", "0.01"), ("sadam", "0.1")]
    [chosen] = [trial["lr"] for trial in trials if trial["chosen"] == "True"]
    assert f"budget.rates.sadam={chosen}" in capsys.readouterr().out
    assert [json.loads(text)["scored_on"] for text in contents(out, "**/metrics.json").values()] == ["validation"] * 3


def test_every_optimizers_trials_take_as_many_steps(command):
    rates = ("tuning.rates.sadam=[0.01]", "tuning.rates.stnadam_sarah=[0.01]")
    out = command("tune", "optimizers=[sadam,stnadam_sarah]", "budget.trial_steps=3", *rates)
    assert [trial["steps"] for trial in csv.DictReader((out / "trials.csv").read_text().splitlines())] == ["3", "3"]


def test_a_variant_has_its_own_trials_and_the_best_of_all_wins(command):
    variant = 'tuning.variants.sadam.damped=["optimizer.eps=1e9"]'
    out = command("tune", "tuning.rates.sadam=[0.01]", variant, "budget.trial_counts=gradients")
    trials = list(csv.DictReader((out / "trials.csv").read_text().splitlines()))
    assert [trial["optimizer"] for trial in trials] == ["sadam", "sadam/damped"]
    assert trials[0]["psnr"] != trials[1]["psnr"]
    found = {"a": {1: 5, 2: 4}, "a/x": {1: 3, 2: None}, "b": {1: 9}, "c": {1: None}}
    assert tuning.winners(found) == {"a": ("a/x", 1), "b": ("b", 1)}


@pytest.mark.slow
def test_a_cell_of_the_default_recipe_is_the_run_of_train_py(pairs_root, tmp_path):
    small = [f"stages.{name}.gradients=2" for name in ("decompose", "enhance", "exposure")]
    small += ["model.channels=8", "optimizer.whitening.batches=2", "trainer.accelerator=cpu", "precision=float32"]
    shared = [f"data.root={pairs_root}", "lpips=none"]
    study = ["budget=defaults", "budget.gradients=8", f"overrides={json.dumps(small)}", "only=[seed1/stnadam_sarah]"]
    main(["reproduce", *study, *shared, f"run_dir={tmp_path / 'study'}"])
    alone = ["stages.finetune.gradients=8", "seed=1", "logger=none", "metrics=[psnr]", f"run_dir={tmp_path / 'alone'}"]
    main(["train", "optimizer=stnadam_sarah", *small, *shared, *alone])
    assert torch.equal(weights(tmp_path / "alone"), weights(tmp_path / "study/runs/seed1/stnadam_sarah"))
    assert list(table(tmp_path / "study/tracks.csv")) == ["STNAdam-SARAH"]
    assert "whitened coordinates and an exposure estimator" in (tmp_path / "study/table2.md").read_text("utf-8")
    stages = resolve(compose("experiment=cpu")).settings.stages
    assert read_settings(["budget=defaults"])["budget"]["gradients"] == stages["finetune"].gradients


def test_a_grid_grows_towards_a_winner_at_its_edge(command):
    out = command("tune", "tuning.rates.sadam=[1e-4,3e-4]", "tuning.extra_rates=1")
    trials = list(csv.DictReader((out / "trials.csv").read_text().splitlines()))
    assert [trial["lr"] for trial in trials] in (["0.0001", "0.0003", "0.001"], ["3e-05", "0.0001", "0.0003"])


def committed_winners(path):
    """Each optimizer's rate, and the optimizers whose rate is at the edge of their grid."""
    trials = list(csv.DictReader((REPOSITORY / path).read_text().splitlines()))
    winners = {trial["optimizer"]: float(trial["lr"]) for trial in trials if trial["chosen"] == "True"}
    grids = {name: [float(trial["lr"]) for trial in trials if trial["optimizer"] == name] for name in winners}
    return winners, [name for name, grid in grids.items() if not min(grid) < winners[name] < max(grid)]


@pytest.mark.parametrize("budget", ["cpu", "cpu_long"])
def test_the_tables_take_the_committed_winners_and_none_is_at_an_edge(budget):
    settings = read_settings([f"budget={budget}"])
    rates = {name: lr for name, lr in settings["budget"]["rates"].items() if name in settings["optimizers"]}
    assert committed_winners(f"results/{budget}/trials.csv") == (rates, [])


def test_the_default_recipe_takes_half_of_the_committed_winners_and_none_is_at_an_edge():
    settings = read_settings(["budget=defaults"])
    winners, at_edge = committed_winners("results/retinex_net/rates.csv")
    assert not at_edge
    for name in settings["optimizers"]:
        command = resolve(compose("experiment=cpu", f"optimizer={name}"))
        assert command.settings.optimizer["lr"] == winners[settings["same_rate"].get(name, name)] / 2


def test_a_folder_that_0_6_0_began_goes_on_under_its_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(REPOSITORY / "tests/training/released/pairs", "pairs")
    out = shutil.copytree(REPOSITORY / "tests/studies/reproduction/released/0.6.0", tmp_path / "out")
    before = contents(out, "records/*/*")
    main(["reproduce", *(out / "command").read_text().split(), "only=[seed0/sadam,seed0/stnadam_sarah]"])
    assert before.items() < contents(out, "records/*/*").items()
    assert list(table(out / "table2.csv"))[-2:] == ["SAdam", "STNAdam-SARAH"]


def test_the_best_rate_must_keep_the_colour():
    rows = [
        {"optimizer": "a", "lr": lr, "loss": loss, "colour": colour}
        for lr, loss, colour in [(1, 19, 1), (2, 18, 0.9), (3, 17, 0.3), (4, None, None)]
    ]
    assert best_rate({row["lr"]: tuning.cost(row, 0.75) for row in rows}) == 2
    assert best_rate({row["lr"]: tuning.cost(row, 0.75) for row in rows[2:]}) == 3


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("jobs=0", "jobs"),
        ("+jobz=2", "no setting jobz; did you mean jobs"),
        ("methods=[clahe]", "clahe"),
        ("only=[nope]", "only"),
        ("showcase.Doll=100", "Wardrobe"),
    ],
)
def test_a_bad_setting_is_named_before_any_work(command, tmp_path, setting, cause):
    with pytest.raises(SystemExit, match=cause):
        command("reproduce", setting)
    assert not (tmp_path / "out/records").exists()


def test_one_failure_does_not_hold_up_the_rest():
    def fail():
        raise LowlightError("no")

    done = []
    assert run_tasks({"a": fail, "b": lambda: done.append("b")}, {"slurm": {}, "jobs": 1}) == ["a"]
    assert done == ["b"]


def test_added_noise_has_its_level_and_seed():
    gray = np.full((100, 100, 3), 100, np.uint8)
    assert add_noise(gray, 5, 0).std() == pytest.approx(5, abs=0.1)
    assert np.array_equal(add_noise(gray, 5, 0), add_noise(gray, 5, 0))
    assert add_noise(0 * gray, 5, 0).max() < 40  # clipped, and not wrapped around


@pytest.mark.skipif(not os.environ.get("LOWLIGHT_THOROUGH"), reason="starts four processes")
@pytest.mark.parametrize("spread", [["jobs=2"], ["+slurm.cluster=local", "+slurm.timeout_min=10"]])
def test_spreading_the_cells_changes_no_score(command, tmp_path, spread):
    alone = table(command("reproduce", "methods=[dehz]") / "table2.csv")
    command("reproduce", "methods=[dehz]", f"run_dir={tmp_path / 'spread'}", *spread)
    spread = table(tmp_path / "spread/table2.csv")
    assert {row: line["psnr"] for row, line in spread.items()} == {row: line["psnr"] for row, line in alone.items()}


@pytest.mark.parametrize("name", ["table2.tex", "report.html", "figures/figure2.png", "trials.csv"])
def test_a_strangers_file_is_kept_and_named_before_any_work(command, tmp_path, name):
    path = tmp_path / "out" / name
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    with pytest.raises(SystemExit, match=f"{name} is not as lowlight wrote it"):
        command("tune" if name == "trials.csv" else "reproduce")
    assert path.read_text() == "mine"
    assert not {"records", "runs"} & {child.name for child in (tmp_path / "out").iterdir()}


def test_an_edited_table_is_kept_and_an_older_releases_is_renewed(command):
    out = command("reproduce", "only=[methods/input]")
    written = (out / "table2.tex").read_text()
    (out / "table2.tex").write_text(written + "% mine")
    with pytest.raises(SystemExit, match=r"table2\.tex is not as"):
        main(["report", str(out)])
    for name in (".written.json", "tables.md"):  # 0.3.0 wrote neither
        (out / name).unlink()
    main(["report", str(out)])
    assert (out / "table2.tex").read_text() == written


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf_8_and_a_machine_without_git(command, pairs_root, tmp_path, monkeypatch):
    root = shutil.copytree(pairs_root, tmp_path / os.fsdecode(b"donn\xe9es"))
    write_pairs(root / "eval15", [7], *(os.fsdecode(side + b"/caf\xe9{}.png") for side in (b"low", b"high")))
    monkeypatch.setenv("PATH", "")
    out = tmp_path / os.fsdecode(b"r\xe9sultats")
    command("reproduce", f"data.root={root}", f"run_dir={out}", "only=[methods/dehz,seed0/retinex_net]")
    assert "caf%e97" in (out / "table3.md").read_text("utf-8")
    assert json.loads((out / "records/seed0/retinex_net.json").read_text())["provenance"]["commit"] is None


@pytest.mark.slow
@pytest.mark.parametrize(
    "folder", ["results/cpu", "results/cpu_long", "results/defaults", "tests/studies/reproduction/released/0.3.0"]
)
def test_todays_records_and_those_of_0_3_0_are_what_their_command_plans(folder, lol):
    folder = REPOSITORY / folder
    protocol = records.read_all(folder)["retinex_net"][0]["protocol"]
    settings = read_settings([f"budget={protocol['budget']['name']}", f"data.root={lol}", "seeds=[0]"])
    data = dataclasses.replace(prepare(settings), hash=protocol["data"])
    planned, _ = run._plan_to_match(folder, settings, data)
    found = {file for file in records.files(folder) if file.parent.name in ("seed0", "methods")}
    assert {records.path(folder, cell.name) for cell in planned} >= found


def test_the_records_of_0_3_0_still_make_their_tables(tmp_path):
    out = shutil.copytree(REPOSITORY / "tests/studies/reproduction/released/0.3.0", tmp_path / "out")
    main(["report", str(out)])
    assert list(table(out / "table2.csv")) == ["LR3M", "Retinex-Net", "STNAdam-SARAH"]
    assert list(table(out / "ablations.csv")) == ["STNAdam-SARAH", "x in place of x~"]


def test_the_records_of_0_6_0_still_make_their_tables(tmp_path):
    released = REPOSITORY / "tests/studies/reproduction/released/0.6.0"
    main(["report", str(released), "-o", str(tmp_path)])
    lines = table(tmp_path / "table2.csv")
    assert list(lines) == ["Input", "DeHz", "Retinex-Net", "SAdam"]
    scores = json.loads((released / "records/seed0/sadam.json").read_text())["per_image"].values()
    for metric in ("psnr", "ssim", "ssim_y"):
        assert float(lines["SAdam"][metric]) == pytest.approx(np.mean([own[metric] for own in scores]))
    assert list(table(tmp_path / "table3.csv")) == list(table(tmp_path / "added_noise.csv")) == ["Retinex-Net"]


def test_a_learning_rate_that_another_row_would_override_is_refused():
    with pytest.raises(LowlightError, match="takes sadam's"):
        read_settings(["budget=cpu", "budget.rates.stnadam_sgd=0.3"])
    settings = read_settings(["budget=cpu", "budget.rates.stnadam_sgd=0.3", "same_rate.stnadam_sgd=stnadam_sgd"])
    assert "optimizer.lr=0.3" in rule(settings, "stnadam_sgd")
