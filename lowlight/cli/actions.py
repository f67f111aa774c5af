"""What each command does. It imports what it needs when it runs, so that --help is instant."""

import argparse
import json

from lowlight.errors import import_extra
from lowlight.messages import log


def _output_key(arguments: argparse.Namespace) -> int | str | None:
    from lowlight.models.outputs import parse_key

    return None if arguments.output_key is None else parse_key(arguments.output_key)


def run_enhance(arguments: argparse.Namespace) -> None:
    from lowlight.hardware.memory import keep_freed_memory
    from lowlight.inference import Enhancer

    keep_freed_memory()
    choices = ("weights", "method", "brightness", "precision", "model", "exposure", "strength", "device")
    enhancer = Enhancer(**{name: getattr(arguments, name) for name in choices}, output_key=_output_key(arguments))
    options = ("layers", "compare", "overwrite", "skip_existing", "format", "quality", "strip_location", "sequence")
    enhancer.enhance_files(arguments.inputs, arguments.output, **{name: getattr(arguments, name) for name in options})


def run_export(arguments: argparse.Namespace) -> None:
    from lowlight.inference.export import export_onnx

    import_extra("onnxscript", "onnx")
    export_onnx(arguments.weights, arguments.output, arguments.overwrite, arguments.model, _output_key(arguments))
    log.info(f"wrote {arguments.output}")


def run_score(arguments: argparse.Namespace) -> None:
    from lowlight.evaluation.scoring import Scorer, describe, score_folders

    scorer = Scorer(arguments.lpips, arguments.metrics, arguments.config_dir, device=arguments.device)
    result = score_folders(arguments.outputs, arguments.references, scorer)
    print(json.dumps(result, indent=2) if arguments.json else f"{len(result['per_image'])} images: {describe(result)}")


def run_evaluate(arguments: argparse.Namespace) -> None:
    from lowlight.evaluation.api import evaluate
    from lowlight.evaluation.evaluate import describe_result

    names = ("weights", "model", "method", "metrics", "lpips", "precision", "output", "device")
    options = {name: getattr(arguments, name) for name in names}
    results = evaluate(arguments.data, **options, output_key=_output_key(arguments), config_dirs=arguments.config_dir)
    if arguments.json:
        print(json.dumps(results if len(results) > 1 else next(iter(results.values())), indent=2))
    else:
        print(*map(describe_result, results.values()), sep="\n")


def run_table(arguments: argparse.Namespace) -> None:
    from lowlight.evaluation.comparison import compare_folders
    from lowlight.evaluation.page import write_page
    from lowlight.evaluation.tables import FORMATS

    table, rows = compare_folders(arguments.folders, arguments.baseline, arguments.metrics)
    if arguments.html:
        write_page(arguments.html, table, rows)
    if arguments.format == "csv":  # it has no place for them
        log.info("\n".join(table.notes))
    print(FORMATS[arguments.format](table), end="")


def run_doctor(arguments: argparse.Namespace) -> None:
    from lowlight.doctor import doctor

    doctor(arguments.device)


def run_check(arguments: argparse.Namespace) -> None:
    from lowlight.data.layouts import find_pairs
    from lowlight.data.splits import check

    listing = find_pairs(arguments.data)
    problems = check(listing) | ({"in no pair": list(map(str, listing.unused))} if listing.unused else {})
    print(f"{sum(map(len, listing.parts))} pairs" + ("" if problems else ", and nothing wrong with them"))
    for heading, lines in problems.items():
        print(f"{heading} ({len(lines)}):", *lines, sep="\n  ")


def _with_device(arguments: argparse.Namespace) -> list[str]:
    return arguments.overrides if arguments.device == "auto" else [*arguments.overrides, f"device={arguments.device}"]


def run_reproduce(arguments: argparse.Namespace) -> None:
    from lowlight.studies.reproduction.run import reproduce
    from lowlight.studies.reproduction.settings import read_settings

    reproduce(read_settings(_with_device(arguments)))


def run_tune(arguments: argparse.Namespace) -> None:
    from lowlight.studies.reproduction.settings import read_settings
    from lowlight.studies.reproduction.tuning import tune

    tune(read_settings(_with_device(arguments)))


def run_compare(arguments: argparse.Namespace) -> None:
    import_extra("lowlight.studies.composite.study", "compare").compare(arguments.overrides)


def run_report(arguments: argparse.Namespace) -> None:
    from lowlight.studies.reproduction.report import write_report

    write_report(arguments.folder, arguments.output)


def run_benchmark(arguments: argparse.Namespace) -> None:
    from lowlight.studies.benchmark.report import write_report
    from lowlight.studies.benchmark.run import benchmark

    if arguments.action == "report":
        write_report(arguments.records, arguments.output)
    else:
        benchmark(arguments.action, arguments.records, arguments.data, arguments.tasks, arguments.entrants)


def run_validate_split(arguments: argparse.Namespace) -> None:
    from lowlight.studies.validation import split

    split(arguments.lol, arguments.photos, arguments.folder)


def run_validate_score(arguments: argparse.Namespace) -> None:
    from lowlight.studies.validation import score

    for weights in arguments.weights:
        print(json.dumps({"weights": weights} | score(arguments.folder, weights, arguments.device)), flush=True)
