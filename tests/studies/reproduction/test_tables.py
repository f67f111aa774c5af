import csv
import json

import numpy as np
import pytest
from helpers import REPOSITORY, picture, save
from PIL import Image

from lowlight.errors import LowlightError
from lowlight.files import write_csv
from lowlight.studies.reproduction import figures, records
from lowlight.studies.reproduction.report import write_report

HOSTILE = "Image <script>|$_"


def write(folder, row, seed, psnrs, **changes):
    scores = {str(name): {"psnr": psnr, "ssim": psnr / 30, "seconds": 2.0} for name, psnr in enumerate(psnrs)}
    protocol = {
        "budget": {"name": "cpu", "gradients": 1000, "crop_to": None, "max_pairs": None},
        "data": "hash",
        "test_pictures": list(scores),
        "showcase": {HOSTILE: "0"},
        "noise": {"sigma": 5, "seed": 0},
        "lpips": "vgg",
    }
    record = {"row": row, "seed": seed, "protocol": protocol, "config": {"seed": seed}, "start": f"weights{seed}"}
    record |= {"per_image": scores, "noisy": scores, "provenance": {"device": "CPU", "threads": 2, "cells_at_once": 1}}
    records.write(folder, f"seed{seed}/{row}", record | changes)


def test_means_spreads_and_gaps_pair_by_seed(tmp_path):
    write(tmp_path, "sadam", 0, [10, 20])
    write(tmp_path, "sadam", 1, [14, 24])
    write(tmp_path, "stnadam_sarah", 1, [15, 27])
    write(tmp_path, "stnadam_sarah", 0, [0, 0], diverged=True)
    write(tmp_path, "lime", None, [12, 22])
    write_report(tmp_path)
    lime, sadam, sarah = csv.DictReader((tmp_path / "table2.csv").read_text().splitlines())
    assert (float(sadam["psnr"]), float(sadam["psnr_spread"])) == pytest.approx((17, 8**0.5))
    assert (float(sarah["psnr"]), float(sarah["psnr_gap"]), sarah["diverged"]) == (21, 2, "1")
    assert float(lime["psnr_gap"]) == 0
    assert (sarah["lpips"], sarah["reported_psnr"]) == ("", "22.2581")
    assert "2 (1 diverged)" in (tmp_path / "table2.md").read_text("utf-8")

    assert "<script>" not in (tmp_path / "report.html").read_text("utf-8")
    assert r"\<script\>\|\$\_" in (tmp_path / "table3.md").read_text("utf-8")
    assert r"\$\_" in (tmp_path / "table3.tex").read_text("utf-8")


def test_a_classical_row_fits_any_training_budget_and_only_some_seeds_need_have_both_tracks(tmp_path):
    write(tmp_path, "lime", None, [12, 22])
    protocol = records.read(records.path(tmp_path, "seedNone/lime"))["protocol"]
    longer = protocol | {"budget": protocol["budget"] | {"name": "long", "gradients": 5000}, "training": {"crop": 8}}
    write(tmp_path, "stnadam_sgd", 0, [10, 20], protocol=longer)
    write(tmp_path, "stnadam_sgd", 1, [14, 24], protocol=longer, x={name: {"psnr": 18, "ssim": 0.6} for name in "01"})
    write_report(tmp_path)
    assert "5,000 mini-batch gradients" in (tmp_path / "table2.md").read_text("utf-8")
    [line] = csv.DictReader((tmp_path / "tracks.csv").read_text().splitlines())
    assert float(line["psnr_gap"]) == 1
    write(tmp_path, "lime", None, [12, 22], protocol=protocol | {"data": "other"})
    with pytest.raises(LowlightError, match="cannot share a table"):
        write_report(tmp_path)


def test_equal_steps_are_those_of_the_row_with_the_fewest(tmp_path):
    def curve(*points):
        return [{"gradients": 0, "steps": steps, "psnr": psnr, "ssim": 0.5} for steps, psnr in points]

    write(tmp_path, "sadam", 0, [1], validation=curve((100, 11), (200, 12), (300, 13), (400, 14)))
    write(tmp_path, "sadam", 1, [1], validation=curve((100, 13), (200, 14), (300, 15), (400, 16)))
    write(tmp_path, "stnadam_sarah", 0, [1], validation=curve((95, 10), (190, 17)))
    write_report(tmp_path)
    lines = csv.DictReader((tmp_path / "budgets.csv").read_text().splitlines())
    found = [[float(line[key]) for key in ("end_steps", "end_psnr", "early_steps", "early_psnr")] for line in lines]
    assert found == [[400, 15, 200, 13], [190, 17, 190, 17]]


@pytest.mark.parametrize(
    ("row", "seed", "psnrs", "changes", "cause"),
    [
        ("adam", 0, [1, 2, 3], {}, "test_pictures"),
        ("adam", 0, [1, 2], {"start": "other"}, "start"),
        ("sadam", 1, [1, 2], {"config": {"optimizer.lr": 1}}, "optimizer.lr"),
    ],
)
def test_a_table_refuses_to_mix_protocols(tmp_path, row, seed, psnrs, changes, cause):
    write(tmp_path, "sadam", 0, [1, 2])
    write(tmp_path, row, seed, psnrs, **changes)
    with pytest.raises(LowlightError, match=f"cannot share a table: {cause}"):
        write_report(tmp_path)


@pytest.mark.parametrize(("text", "cause"), [("{", "damaged"), (json.dumps({"format_version": 2}), "upgrade")])
def test_an_unreadable_record_is_named(tmp_path, text, cause):
    write(tmp_path, "sadam", 0, [1, 2])
    records.path(tmp_path, "seed0/sadam").write_text(text)
    with pytest.raises(LowlightError, match=f"sadam.json.*{cause}"):
        write_report(tmp_path)


def test_a_grid_shows_its_panels_in_order(tmp_path):
    red, blue = (np.full((8, 12, 3), colour, np.uint8) for colour in ((255, 0, 0), (0, 0, 255)))
    (tmp_path / "grid.png").write_bytes(figures._grid([("a", red), ("b", None), ("c", blue)], 3))
    grid = np.asarray(Image.open(tmp_path / "grid.png").convert("RGB"))
    assert grid[len(grid) // 2, [250, 800, 1350]].tolist() == [[255, 0, 0], [255, 255, 255], [0, 0, 255]]


@pytest.mark.parametrize("rows", [["input"], ["input", "lime", "npe"]])
def test_figure_2_takes_any_number_of_rows(tmp_path, rows):
    save(tmp_path / "methods/input/0-low-enhanced.png", picture(0))
    record = {"seed": None, "protocol": {"showcase": {"Wardrobe": "0"}}}
    assert next(figures.make_figures({row: [record] for row in rows}, tmp_path)).name == "figure2"


def test_text_in_a_csv_is_no_formula(tmp_path):
    write_csv(tmp_path / "t.csv", [{"name": "=1+1", "gap": -1.5}])
    assert (tmp_path / "t.csv").read_text() == "name,gap\n'=1+1,-1.5\n"


@pytest.fixture(scope="module")
def committed(tmp_path_factory):
    output = tmp_path_factory.mktemp("report")
    write_report(REPOSITORY / "results/cpu_long", output)
    return output


def test_tables_2_and_3_have_the_papers_rows_in_its_order(committed):
    def column(name, key):
        return [line[key] for line in csv.DictReader((committed / name).read_text().splitlines())]

    methods = ["Input", "NPE", "DeHz", "LIME", "LR3M", "Retinex-Net"]
    optimizers = ["SGD", "SAdam", "SNAdam", "STNAdam-SGD", "STNAdam-SAGA", "STNAdam-SARAH"]
    assert column("table2.csv", "method") == methods + optimizers
    assert column("table3.csv", "method") == 2 * ["LIME", "LR3M", "Retinex-Net", "STNAdam-SARAH"]
    assert column("table3.csv", "picture") == 4 * ["Wardrobe (146)"] + 4 * ["Doll (493)"]
    assert all(column("table2.csv", "ssim_y") + column("table3.csv", "reported_psnr"))
    assert column("optimizers.csv", "method") == ["Retinex-Net", *optimizers]
    assert column("eq14.csv", "method") == [f"Eq. (14) by {name}" for name in optimizers]
