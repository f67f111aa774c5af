"""`lowlight evaluate`: enhance a test set and score the outputs, in memory."""

from collections.abc import Mapping
from pathlib import Path
from statistics import median
from typing import Any

from lowlight.data.checks import MAY_BE_REFERENCE, find_problems, report, trained_on
from lowlight.data.listing import Listing
from lowlight.data.sources import distinct_names
from lowlight.data.traces import fingerprint_pixels, trace
from lowlight.evaluation.cost import cost
from lowlight.evaluation.pairs import evaluate_pairs
from lowlight.evaluation.pictures import save_pictures
from lowlight.evaluation.scoring import Scorer, describe, summarize
from lowlight.evaluation.subjects import Subject
from lowlight.files import write_json
from lowlight.hardware.devices import describe_machine
from lowlight.hardware.memory import keep_freed_memory
from lowlight.inference.methods import Learned, device_of
from lowlight.runs.outputs import check_ours


def evaluate_listings(
    listings: Mapping[Path, Listing], subject: Subject, scorer: Scorer, output: Path | None = None
) -> dict[str, dict[str, Any]]:
    """Each data set's result, by its path as given. With several, each gets its own folder below `output`."""
    folders = dict.fromkeys(listings) if output is None else _folders(list(listings), output)
    keep_freed_memory()
    costs = cost(subject.method)
    results = {}
    for root, listing in listings.items():
        result = results[str(root)] = _evaluate_one(listing, subject, scorer, folders[root]) | costs
        result |= {"subject": subject.about, "data": str(root), "per_image": result.pop("per_image")}
        if (folder := folders[root]) is not None:
            write_json(folder / "metrics.json", result)
    return results


def describe_result(result: Mapping[str, Any]) -> str:
    costs = []
    if result["gmacs_at"]:
        costs += [f"{result['parameters']:,} parameters", f"{result['gmacs']:.3g} GMACs at 600x400"]
    if result["seconds"]:
        costs.append(
            "{:.3g} s an image on {device} (threads: {threads}, {precision})".format(
                result["seconds"], **result["environment"]
            )
        )
    return "\n  ".join(
        filter(None, [f"{result['data']}: {len(result['per_image'])} images", describe(result), ", ".join(costs)])
    )


def _folders(roots: list[Path], output: Path) -> dict[Path, Any]:
    check_ours("evaluate", output, ["."])
    names = distinct_names(roots)
    return {root: output / name if roots[1:] else output for root, name in zip(roots, names, strict=True)}


def _evaluate_one(whole: Listing, subject: Subject, scorer: Scorer, folder: Path | None) -> dict[str, Any]:
    method, listing, per_image, traces = subject.method, subject.own_test_set(whole), {}, []
    if not listing.paired:
        listing.report_unused()
    seconds: list[float] = []
    for pair, pixels, scored in evaluate_pairs(method, listing.test, scorer):
        per_image[f"{pair.name}.png"] = scored.scores
        seconds.append(scored.seconds)
        traces.append(trace(pair, pixels))
        if folder is not None:
            save_pictures(folder, pair.name, pixels, scored.output, pair.files)
    pixels_hash = fingerprint_pixels(traces)
    leaks = subject.known_leaks(pixels_hash) | trained_on(listing, traces, subject.trained_on, bool(subject.run_result))
    problems = report(find_problems(whole, [], [], traces) | leaks)
    bfloat16 = isinstance(method, Learned) and method.network.bfloat16
    caveats = {"warnings": [MAY_BE_REFERENCE]} if MAY_BE_REFERENCE in problems else {}
    return (
        summarize(per_image)
        | caveats
        | {
            "seconds": 0.0 if method is None else median(seconds),
            "scored_on": "test" if listing is whole else subject.run_result["scored_on"],
            "fingerprints": {"data": whole.fingerprint(), "scored": pixels_hash},
            "data_problems": problems,
            "metrics": scorer.about(listing.paired),
            "environment": describe_machine(device_of(method), bfloat16),
        }
    )
