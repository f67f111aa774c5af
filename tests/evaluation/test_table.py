import csv
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import REPOSITORY, result, write_pairs
from scipy import stats

from lowlight.cli import main
from lowlight.config.command import resolve
from lowlight.config.composing import compose
from lowlight.evaluation.results import Result
from lowlight.evaluation.rows import group_rows
from lowlight.evaluation.statistics import paired_interval

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.fixture
def table(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def table(*arguments, form="csv"):
        capsys.readouterr()
        main(["table", *map(str, arguments), "--format", form])
        text = capsys.readouterr().out
        return {line["row"]: line for line in csv.DictReader(text.splitlines())} if form == "csv" else text

    return table


def fake(folder, overrides, psnrs=(1, 2), scored="same"):
    """A finished run's two files that a table reads."""
    command = resolve(compose("experiment=smoke", *overrides))
    notes = {"format_version": 2, "given": command.given, "fingerprints": {"data": "0" * 64}, "split_rule": 2}
    Path(folder).mkdir(parents=True)
    Path(folder, "config.yaml").write_text(yaml.safe_dump(command.settings.model_dump() | notes, sort_keys=False))
    per_image = {f"{name}.png": {"psnr": psnr} for name, psnr in enumerate(psnrs)}
    metrics = {"psnr": np.mean(psnrs), "per_image": per_image, "scored_on": "test", "fingerprints": {"scored": scored}}
    Path(folder, "metrics.json").write_text(json.dumps({"format_version": 1} | metrics))


def test_seeds_make_rows_and_gaps_pair_by_seed(table):
    for name, seed, psnrs in [("adam", 0, [10, 20]), ("adam", 1, [14, 24]), ("stnadam_sarah", 1, [15, 27])]:
        fake(f"runs/{name}{seed}", [f"optimizer={name}", f"seed={seed}"], psnrs)
    Path("runs/broken").mkdir()
    Path("runs/broken/last.ckpt").touch()
    adam, sarah = (lines := table("runs")).values()
    assert list(lines) == ["optimizer=adam", "optimizer=stnadam_sarah"]
    assert (adam["seeds"], float(adam["psnr"]), float(adam["psnr_spread"])) == ("2", 17, pytest.approx(8**0.5))
    assert (float(sarah["psnr_gap"]), float(sarah["psnr_gap_margin"])) == pytest.approx((2, stats.t.ppf(0.975, 1)))
    for baseline in ("stnadam_sarah", "runs/stnadam_sarah1"):
        assert float(table("runs", "--baseline", baseline)["optimizer=adam"]["psnr_gap"]) == -2
    assert "not finished: runs/broken" in table("runs", form="markdown")
    assert r"17.00 $\pm$ 2.83" in table("runs", form="latex")


@pytest.mark.parametrize(
    ("first", "second", "labels"),
    [
        ("optimizer.lr=0.1", "", "optimizer.lr=0.1|optimizer.lr=0.01"),
        ("data.crop=40 steps=5", "steps=5", "data.crop=40|data.crop=32"),
        (
            "optimizer=adam optimizer.lr=1",
            "",
            "optimizer=adam optimizer.lr=1|optimizer=stnadam_sarah optimizer.lr=0.01",
        ),
        ("model=retinex_plus", "logger=csv", "model=RetinexPlus|model=RetinexNet"),
        ("schedule=constant", "", "schedule=Constant|schedule=Cosine"),
        ("stages.finetune.clip=1", "", "stages.finetune.clip=1.0|the defaults"),
    ],
)
def test_a_row_is_named_by_the_settings_that_differ(table, first, second, labels):
    fake("a", first.split())
    fake("b", second.split())
    assert "|".join(table("a", "b")) == labels


@pytest.mark.parametrize(
    ("overrides", "changes", "cause"),
    [(["seed=1"], {"scored": "other"}, "different images"), ([], {}, "same settings and seed")],
)
def test_what_does_not_belong_together_is_refused(table, overrides, changes, cause):
    fake("a", [])
    fake("b", overrides, **changes)
    with pytest.raises(SystemExit, match=cause):
        table("a", "b")


def evaluation(folder, subject, data, scores):
    """What `lowlight evaluate -o` stores."""
    metrics = scores | {"per_image": {"0.png": scores}, "scored_on": "test", "fingerprints": {"scored": data}}
    Path(folder).mkdir(parents=True)
    Path(folder, "metrics.json").write_text(
        json.dumps({"format_version": 1, "subject": subject, "data": data} | metrics)
    )


def test_methods_go_down_and_test_sets_across_with_the_best_in_bold(table):
    for method, psnr, lpips, niqe in [("lime", 15, 0.3, 5), ("npe", 16, 0.4, 4), ("dehz", 16.001, 0.5, None)]:
        evaluation(f"{method}/a", {"method": method}, "data/LOL", {"psnr": psnr, "lpips_vgg": lpips, "niqe": 9})
        if niqe:
            evaluation(f"{method}/b", {"method": method}, "data/DICM", {"niqe": niqe})
    arguments = "LIME=lime", "NPE (a=1)=npe", "dehz"
    lines = [re.split(r" *\| *", line)[1:-1] for line in table(*arguments, form="markdown").splitlines() if "|" in line]
    assert lines[:1] + lines[2:] == [
        ["row", "LOL PSNR ↑", "LOL LPIPS-vgg ↓", "DICM NIQE ↓"],
        ["LIME", "15.00", "**0.300**", "5.00"],
        ["NPE (a=1)", "**16.00**", "0.400", "**4.00**"],
        ["method=dehz", "**16.00**", "0.500", "-"],
    ]
    latex = table(*arguments, "--html", "page.html", form="latex")
    assert r"\multicolumn{2}{c}{LOL} & \multicolumn{1}{c}{DICM}" in latex
    assert r"\cmidrule(lr){2-3} \cmidrule(lr){4-4}" in latex
    assert r"LIME & 15.00 & \textbf{0.300} & 5.00 \\" in latex
    assert "<strong>0.300</strong>" in Path("page.html").read_text("utf-8")
    assert float(table(*arguments)["NPE (a=1)"]["DICM niqe_gap"]) == -1


def test_test_sets_with_one_name_get_more_of_their_paths(table):
    for name in ("real", "synthetic"):
        evaluation(name, {"method": "lime"}, f"data/{name}/Test", {"psnr": 1})
    assert {"real/Test psnr", "synthetic/Test psnr"} < table("real", "synthetic")["method=lime"].keys()


def test_one_name_for_unlike_runs_does_not_average_them(table):
    fake("a", ["optimizer=adam"])
    fake("b", ["optimizer=adam", "seed=1"])
    fake("c", ["optimizer=sgd", "seed=2"])
    assert {name: line["seeds"] for name, line in table("Ours=a", "Ours=b").items()} == {"Ours": "2"}
    assert list(table("Ours=a", "Ours=b", "Ours=c")) == ["Ours optimizer=adam", "Ours optimizer=sgd"]


def test_default_names_are_short_and_the_notes_have_the_rest(table):
    many = ["data.crop=40", "data.batch_size=3", "stages.finetune.clip=1", "loss.weights.ssim=7", "model.channels=9"]
    fake("a", ["optimizer=adam", *many])
    fake("b", ["optimizer=sgd", "data.crop=48", "model.channels=5"])
    fake("c", [f"name={'long' * 30}1"])
    fake("d", [f"name={'long' * 30}2"])
    lines = table("a", "b", "c", "d")
    assert len(lines) == 4
    assert max(map(len, lines)) <= 48
    assert "model.channels=9" in table("a", "b", "c", "d", form="markdown").partition("\n- ")[2]
    assert table("a", "b", "c", "d", "--baseline", "sgd")[list(lines)[1]]["psnr_gap"] == ""


def test_a_run_and_its_evaluations_share_a_row(table, run, pairs_root, tmp_path):
    folder = run("steps=1", "lpips=none", "metrics=[psnr]")
    (folder / "last.ckpt").unlink()
    write_pairs(tmp_path / "other", [70, 71])
    options = ["--weights", str(folder), "--lpips", "none", "--metrics", "psnr,ssim"]
    main(["evaluate", str(pairs_root), "other", *options, "-o", "scores"])
    [line] = table(folder, "scores").values()
    assert float(line[f"{pairs_root.name} psnr"]) == pytest.approx(result(folder)["psnr"])
    assert float(line["other ssim"]) == result(Path("scores/other"))["ssim"]
    assert float(line[f"{pairs_root.name} ssim"]) == result(Path("scores", pairs_root.name))["ssim"]


def test_the_json_of_several_test_sets_makes_their_columns(table):
    for name in ("one", "two"):
        evaluation(name, {"method": "lime"}, name, {"psnr": 1})
    Path("both.json").write_text(json.dumps({name: result(Path(name)) for name in ("one", "two")}))
    assert table("both.json") == table("one", "two")


@pytest.mark.parametrize("name", ["other.json", "folder/metrics.json"])
@pytest.mark.parametrize(
    "text",
    ["", "3", "[]", "{}", '"format_version"', '{"a": 1}', '{"a": {"b": 1}}', '{"format_version": 1, "per_image": 2}'],
)
def test_foreign_json_is_named(table, name, text):
    Path("folder").mkdir()
    Path(name).write_text(text)
    with pytest.raises(SystemExit, match=f"{name} is not a result"):
        table(name)


def test_another_programs_runs_json_is_passed_over(table):
    fake("runs/a", [])
    Path("runs/runs.json").write_text('{"runs": [1]}')
    assert len(table("runs")) == 1


def test_users_text_stays_text(table):
    fake("a", ["name=<b>|$x_"])
    fake("b", [])
    assert r"\<b\>\|\$x\_" in table("a", "b", "--html", "page.html", form="markdown")
    assert r"\textbar{}\$x\_" in table("a", "b", "--html", "page.html", form="latex")
    assert "<b>" not in Path("page.html").read_text("utf-8")
    with pytest.raises(SystemExit, match=r"config\.yaml is not as lowlight wrote it"):
        table("a", "--html", "b/config.yaml")


def test_released_runs_share_a_table_with_a_new_evaluation(table, capsys):
    released = REPOSITORY / "tests/training/released"
    main(["evaluate", str(released / "pairs"), "--method", "input", "--lpips", "none", "-o", "input", "--json"])
    Path("input.json").write_text(capsys.readouterr().out)
    assert table("input.json") == table("input")
    lines = table("input", *sorted(released.glob("0.3.0-*/finished")))
    assert [round(float(line["psnr"]), 2) for line in lines.values()][1:] == [15.31, 24.16]
    assert [bool(line["delta_e"]) for line in lines.values()] == [True, False, False]


def test_a_sweep_ends_with_its_table_and_its_page_works_in_a_browser(table, tiny, capsys, tmp_path):
    own = [word for word in tiny if not word.startswith("model.")]
    main(["train", "-m", *own, "model=custom", "model._target_=own_models.Gain", "steps=2", "optimizer.lr=0,0.5"])
    printed, [sweep] = capsys.readouterr().out, Path("runs/sweeps").iterdir()
    assert table(sweep, "--html", "page.html", form="markdown") in printed
    page = Path("page.html").read_text("utf-8")
    assert not re.search(r"""(src|href)=["'](?!data:)""", page)
    if CHROMIUM is None:
        pytest.skip("needs Chromium")

    use = """<script>onload = async () => {
      const set = (input, value, event) => { input.value = value; input.dispatchEvent(new Event(event)); };
      const first = document.querySelector(".after").src;
      set(right, 1, "change"); set(left, "reference", "change"); set(zoom, 4, "input");
      const figure = document.querySelector("figure"), after = figure.querySelector(".after");
      set(figure.querySelector("input"), 25, "input");
      await after.decode();
      document.body.textContent = JSON.stringify({
        captions: [...document.querySelectorAll("figcaption")].map((caption) => caption.textContent),
        changed: after.src !== first && figure.querySelector(".before img").src !== after.src,
        zoom: after.getBoundingClientRect().width / figure.clientWidth,
        clip: getComputedStyle(figure.querySelector(".before")).clipPath,
        height: after.naturalHeight,
      });
    };</script>"""
    Path("used.html").write_text(page + use, "utf-8")
    quiet = "headless disable-gpu disable-quic no-first-run disable-background-networking "
    quiet += "disable-component-update disable-sync"
    flags = [*quiet.split(), f"user-data-dir={tmp_path}/profile", "virtual-time-budget=5000", "dump-dom"]
    flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [CHROMIUM, *(f"--{flag}" for flag in flags), (tmp_path / "used.html").as_uri()]
    seen = json.loads(
        re.search(r"<body>(\{.*\})", subprocess.run(command, capture_output=True, text=True, timeout=120).stdout)[1]
    )
    scores = result(sweep / json.loads((sweep / "runs.json").read_text())[1])["per_image"]
    assert [caption.split()[0] for caption in seen["captions"]] == sorted(scores, key=lambda name: scores[name]["psnr"])
    assert (seen["changed"], round(seen["zoom"], 1), seen["clip"]) == (True, 4, "inset(0px 75% 0px 0px)")
    assert seen["height"] in (49, 50)


def test_with_one_seed_the_interval_is_students():
    differences = np.random.default_rng(0).normal(size=(1, 15))
    mean, margin = paired_interval(differences)
    assert (mean - margin, mean + margin) == pytest.approx(stats.ttest_1samp(differences[0], 0).confidence_interval())


@pytest.mark.parametrize(("by_seed", "by_picture"), [(1, 0), (0, 1), (1, 1), (1, 2)])
def test_the_interval_covers_the_truth_95_times_in_100(by_seed, by_picture):
    """To three standard errors. Where one source of noise is alone it is exact, and so no wider either."""
    rng, count = np.random.default_rng(0), 6000
    draws = rng.normal(0, by_seed, (count, 3, 1)) + rng.normal(0, by_picture, (count, 1, 15))
    excess = np.mean([abs(mean) <= margin for mean, margin in map(paired_interval, draws)]) - 0.95
    error = 3 * (0.95 * 0.05 / count) ** 0.5
    assert -error < excess < (0.05 if by_seed and by_picture else error)


def test_a_row_keeps_the_warnings_of_its_run_and_of_its_evaluation():
    def result_with(warning, **extra):
        metrics = {"per_image": {"a.png": {"niqe": 4}}, "scored_on": "test", "fingerprints": {"scored": "same"}}
        return Result(
            Path(warning), metrics | {"warnings": [warning]} | extra, {"name": "cpu", "seed": 0}, Path("data")
        )

    [row] = group_rows([result_with("it faded"), result_with("it may be a reference", subject={})]).values()
    assert [own.metrics["warnings"] for own in row.results] == [["it faded", "it may be a reference"]]
