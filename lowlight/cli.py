"""The command line. Each command imports what it needs when it runs, so that --help is instant."""

import argparse
import io
import json
import signal
import sys
from pathlib import Path
from typing import Any

from lowlight.configs import METHODS, PROBLEMS
from lowlight.errors import LowlightError, Stopped
from lowlight.messages import log, show_messages

_PRECISIONS = ("auto", "float32", "bfloat16")


def _enhance(arguments: argparse.Namespace) -> None:
    from lowlight.hardware import keep_freed_memory
    from lowlight.inference import Enhancer

    keep_freed_memory()
    enhancer = Enhancer(arguments.weights, arguments.method, arguments.brightness, arguments.precision, arguments.model)
    options = {name: getattr(arguments, name) for name in ("layers", "compare", "overwrite")}
    count = len(enhancer.enhance_files(arguments.inputs, arguments.output, **options))
    log.info(f"{count} photo{'s' * (count > 1)} enhanced into {arguments.output}")


def _export(arguments: argparse.Namespace) -> None:
    from lowlight.inference.export import export_onnx

    export_onnx(arguments.weights, arguments.output, arguments.overwrite, arguments.model)
    log.info(f"wrote {arguments.output}")


def _scorer(arguments: argparse.Namespace, paired: bool = True) -> Any:
    from lowlight.evaluation.scoring import Scorer
    from lowlight.hardware import default_device

    return Scorer(
        arguments.lpips if paired else "none", arguments.metrics, arguments.config_dir, device=default_device()
    )


def _score(arguments: argparse.Namespace) -> None:
    from lowlight.evaluation.scoring import describe, score_folders

    result = score_folders(arguments.outputs, arguments.references, _scorer(arguments))
    print(json.dumps(result, indent=2) if arguments.json else f"{len(result['per_image'])} images: {describe(result)}")


def _evaluate(arguments: argparse.Namespace) -> None:
    from lowlight.data.layouts import find_test_set
    from lowlight.evaluation.evaluate import describe_result, evaluate, load_subject

    listings = {root: find_test_set(root) for root in arguments.data}
    subject = load_subject(arguments.weights, arguments.method, arguments.model, arguments.precision)
    scorer = _scorer(arguments, any(listing.paired for listing in listings.values()))
    results = evaluate(listings, subject, scorer, arguments.output)
    if arguments.json:
        print(json.dumps(results if len(results) > 1 else next(iter(results.values())), indent=2))
    else:
        print(*map(describe_result, results.values()), sep="\n")


def _table(arguments: argparse.Namespace) -> None:
    from lowlight.evaluation.comparison import compare_folders
    from lowlight.evaluation.page import write_page
    from lowlight.evaluation.tables import FORMATS

    table, rows = compare_folders(arguments.folders, arguments.baseline, arguments.metrics)
    if arguments.html:
        write_page(arguments.html, table, rows)
    if arguments.format == "csv":  # it has no place for them
        log.info("\n".join(table.notes))
    print(FORMATS[arguments.format](table), end="")


def _check(arguments: argparse.Namespace) -> None:
    from lowlight.data.layouts import find_pairs
    from lowlight.data.splits import check

    listing = find_pairs(arguments.data)
    problems = check(listing) | ({"in no pair": list(map(str, listing.unused))} if listing.unused else {})
    print(f"{sum(map(len, listing.parts))} pairs" + ("" if problems else ", and nothing wrong with them"))
    for heading, lines in problems.items():
        print(f"{heading} ({len(lines)}):", *lines, sep="\n  ")


def _reproduce(arguments: argparse.Namespace) -> None:
    from lowlight.studies.reproduction.run import reproduce
    from lowlight.studies.reproduction.settings import read_settings

    reproduce(read_settings(arguments.overrides))


def _tune(arguments: argparse.Namespace) -> None:
    from lowlight.studies.reproduction.settings import read_settings
    from lowlight.studies.reproduction.tuning import tune

    tune(read_settings(arguments.overrides))


def _compare(arguments: argparse.Namespace) -> None:
    from lowlight.studies.composite.study import compare

    compare(arguments.overrides)


def _report(arguments: argparse.Namespace) -> None:
    from lowlight.studies.reproduction.report import write_report

    write_report(arguments.folder)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("lowlight", description="Brighten dark photos, and train and score the enhancers.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    commands.add_parser("train", help="train a model, as in: lowlight train optimizer=stnadam_sarah")

    weights_help = "a run folder, a .safetensors or .pth file, or retinex_plus (the default) or retinex_net"
    model_help = "your own class for those weights: mynet.Net, 'mynet.Net(width=16)', or a YAML file"
    enhance = commands.add_parser("enhance", help="brighten photos")
    enhance.add_argument("inputs", metavar="FILE_OR_DIR", type=Path, nargs="+")
    enhance.add_argument("-o", "--output", metavar="DIR", type=Path, required=True)
    choice = enhance.add_mutually_exclusive_group()
    choice.add_argument("--weights", metavar="FILE", type=Path, help=weights_help)
    choice.add_argument("--method", choices=METHODS, help="a classical method instead of a network")
    enhance.add_argument("--model", metavar="CLASS", help=model_help)
    enhance.add_argument("--brightness", metavar="FACTOR", type=float, default=1.0, help="scales the result")
    enhance.add_argument("--layers", action="store_true", help="also fill DIR/reflectance and DIR/illumination")
    enhance.add_argument("--compare", action="store_true", help="also save before/after pictures in DIR/compare")
    enhance.add_argument("--precision", choices=_PRECISIONS, default="auto")
    enhance.add_argument("--overwrite", action="store_true", help="replace existing outputs (never an input)")
    enhance.set_defaults(run=_enhance)

    export = commands.add_parser("export", help="write a network as ONNX")
    export.add_argument("--weights", metavar="FILE", type=Path, help=weights_help)
    export.add_argument("--model", metavar="CLASS", help=model_help)
    export.add_argument("-o", "--output", metavar="FILE", type=Path, required=True)
    export.add_argument("--overwrite", action="store_true", help="replace an existing output")
    export.set_defaults(run=_export)

    score = commands.add_parser("score", help="score a folder of images against their references")
    score.add_argument("outputs", metavar="OUTPUT_DIR", type=Path)
    score.add_argument("references", metavar="REFERENCE_DIR", type=Path)
    score.set_defaults(run=_score)

    evaluate = commands.add_parser("evaluate", help="enhance test sets and score the results")
    evaluate.add_argument(
        "data", metavar="DATA", type=Path, nargs="+", help="a folder of pairs, of splits or of dark photos"
    )
    choice = evaluate.add_mutually_exclusive_group()
    choice.add_argument("--weights", metavar="FILE", type=Path, help=weights_help)
    choice.add_argument("--method", choices=("input", *METHODS), help="a classical method; input changes nothing")
    evaluate.add_argument("--model", metavar="CLASS", help=model_help)
    evaluate.add_argument("--precision", choices=_PRECISIONS, help="(default: a run's own, or else float32)")
    evaluate.add_argument("-o", "--output", metavar="DIR", type=Path, help="keep the scores and pictures, for `table`")
    evaluate.set_defaults(run=_evaluate)

    table = commands.add_parser("table", help="compare runs, sweeps and evaluations")
    table.add_argument("folders", metavar="RUN_DIR", type=Path, nargs="+")
    table.add_argument("--format", choices=("markdown", "latex", "csv"), default="markdown")
    table.add_argument("--baseline", metavar="ROW", help="a row's folder, name or a word of that (default: the first)")
    table.add_argument("--html", metavar="FILE", type=Path, help="also write a page with curves and pictures")
    table.set_defaults(run=_table)

    for command in (score, evaluate, table):
        command.add_argument("--metrics", metavar="A,B", type=lambda text: text.split(","), help="only these")
    for command in (score, evaluate):
        command.add_argument("--json", action="store_true", help="print the means and each image's scores as JSON")
        command.add_argument(
            "--lpips", choices=("vgg", "alex", "none"), default="vgg", help="its backbone (default: vgg)"
        )
        command.add_argument("--config-dir", metavar="DIR", action="append", default=[], help="add DIR/metric/*.yaml")

    check = commands.add_parser("check", help="name wrong pairs, and test pictures that are in the training set")
    check.add_argument("data", metavar="DATA", type=Path)
    check.set_defaults(run=_check)

    racing = "budget=smoke|cpu|paper data.root=DIR run_dir=DIR lpips=vgg|alex|none seeds=[0,1] jobs=N"
    problems = "|".join(PROBLEMS)
    comparing = f"problem={problems} problem.file=FILE passes=N run_dir=DIR study=race|paths|intervals"
    for name, run, purpose, settings in (
        ("reproduce", _reproduce, "train and score everything in the paper's Tables 2 and 3", racing),
        ("tune", _tune, "try each optimizer's learning rates on the validation split", racing),
        ("compare", _compare, "race the optimizers on a small composite problem", comparing),
    ):
        command = commands.add_parser(name, help=purpose, description=purpose)
        command.add_argument("overrides", metavar="SETTING=VALUE", nargs="*", help=f"{settings} ...")
        command.set_defaults(run=run)

    report = commands.add_parser("report", help="write the tables and report.html from a folder's records alone")
    report.add_argument("folder", metavar="RUN_DIR", type=Path)
    report.set_defaults(run=_report)
    return parser


def main(argv: list[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    show_messages()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a path need not be UTF-8
    try:
        if argv[:1] == ["train"]:  # its arguments are Hydra's
            from lowlight.training import command

            command.main(argv[1:])
        else:
            arguments = _parser().parse_args(argv)
            arguments.run(arguments)
    except (LowlightError, OSError) as error:
        sys.exit(f"error: {error}")
    except Stopped as stop:
        print("Stopped. The same command resumes from whatever was saved.", file=sys.stderr)
        sys.exit(128 + stop.signal_number)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
