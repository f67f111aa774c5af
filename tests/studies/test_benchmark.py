import shutil

import pytest
import torch
from helpers import REPOSITORY, snapshot

from lowlight.cli import main
from lowlight.studies.benchmark import entrants, records, report, run, tasks

RECORDS = REPOSITORY / "results/optimizers"


@pytest.mark.parametrize("task", tasks.TASKS)
def test_every_entrant_has_its_seeds_and_no_best_rate_is_at_an_edge(task):
    for name in entrants.ENTRANTS:
        runs = records.read(RECORDS, task, name)
        rates, best = list(records.trials(runs, name)), records.best_rate(runs, name)
        assert rates[0] < best < rates[-1]
        assert [run["seed"] for run in runs if run["lr"] == best] == [0, 1, 2]
        assert len(rates) == entrants.ENTRANTS[name].trials or name not in report.RIVALS


def test_the_longer_race_has_its_seeds_and_trials():
    for name, entrant in entrants.LONGER.items():
        runs = records.read(RECORDS, "retinex_plus", name)
        rates, best = list(records.trials(runs, name)), records.best_rate(runs, name)
        assert len(rates) == entrant.trials
        assert rates[0] < best < rates[-1]
        assert [run["seed"] for run in runs if run["lr"] == best] == [0, 1, 2]


def test_the_search_doubles_the_rate_to_the_best_and_repeats_no_run(tmp_path, monkeypatch):
    made = []

    def follow(own):
        made.append((own.lr, own.estimator.seed))
        return {"curve": {"500": abs(own.lr - 0.1)}, "tracks": {}}

    monkeypatch.setattr(run, "follow", follow)
    for _ in range(2):
        main(["benchmark", "run", "--records", str(tmp_path), "--tasks", "text", "--entrants", "diagonal"])
    assert made == [*((lr, 0) for lr in (0.006, 0.012, 0.024, 0.048, 0.096, 0.192)), (0.096, 1), (0.096, 2)]
    with pytest.raises(SystemExit, match=r"stnadam_matrix\.jsonl is missing"):
        main(["benchmark", "report", "--records", str(tmp_path)])


def test_records_of_another_network_are_reported_but_not_added_to(tmp_path):
    folder = shutil.copytree(RECORDS, tmp_path / "records")
    before = snapshot(folder)
    for action in ("run", "time"):
        with pytest.raises(SystemExit, match=r"was measured on Retinex\+, revision 2"):
            main(["benchmark", action, "--records", str(folder)])
    main(["benchmark", "report", "--records", str(folder), "-o", str(tmp_path / "out")])
    assert "| Retinex+, revision 2 " in (tmp_path / "out/tables.md").read_text("utf-8")
    assert (tmp_path / "out/curves.png").read_bytes().startswith(b"\x89PNG")
    assert snapshot(folder) == before


@pytest.mark.parametrize("name", ["retinex_plus", "retinex_net"])
def test_a_networks_task_takes_a_step_and_measures_alike_each_time(name, pairs_root, monkeypatch):
    monkeypatch.setattr(tasks, "_MEASURED", 4)
    task = tasks.TASKS[name].make(pairs_root, 0)
    state, start = torch.get_rng_state(), task.measure()
    assert task.measure() == start
    assert torch.equal(torch.get_rng_state(), state)
    entrant = entrants.Entrant("ours", entrants.MatrixSTNAdam, budget=1, every=1)
    assert entrants.follow(entrants.Run(task, entrant, 0.05, 0))["curve"]["1"] != round(start, 5)


def test_a_short_run_learns_and_reads_off_every_track():
    entrant = entrants.Entrant("ours", entrants.MatrixSTNAdam, budget=10, runs_on=2, every=1)
    found = entrants.follow(entrants.Run(tasks.TASKS["text"].make(None, 0), entrant, 0.05, 0))
    assert found["curve"]["12"] < found["curve"]["1"]
    assert set(found["tracks"]) == {"x", "short", "ahead"}
