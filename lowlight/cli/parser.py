"""The commands and their options."""

import argparse
from pathlib import Path
from typing import Any

from lowlight.cli import actions
from lowlight.configs import METHODS, PROBLEMS

_PRECISIONS = ("auto", "float32", "bfloat16")


def parse(argv: list[str]) -> argparse.Namespace:
    """A study's options may stand among its overrides, which argparse allows only without subcommands."""
    parser = make_parser()
    arguments, rest = parser.parse_known_args(argv)
    if hasattr(arguments, "overrides") and not any(word.startswith("-") for word in rest):
        arguments.overrides += rest
        return arguments
    return parser.parse_args(argv)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("lowlight", description="Brighten dark photos, and train and score the enhancers.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    commands.add_parser("train", help="train a model, as in: lowlight train optimizer=stnadam_sarah")

    weights_help = "a run folder, a .safetensors or .pth file, or retinex_plus (the default) or retinex_net"
    model_help = "your own class for those weights: mynet.Net, 'mynet.Net(width=16)', or a YAML file"
    enhance = commands.add_parser("enhance", help="brighten photos and videos")
    enhance.add_argument("inputs", metavar="FILE_OR_DIR", type=Path, nargs="+")
    enhance.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        type=Path,
        required=True,
        help="the folder for the results; for one input, it may be a file",
    )
    choice = enhance.add_mutually_exclusive_group()
    choice.add_argument("--weights", metavar="FILE", type=Path, help=weights_help)
    choice.add_argument(
        "--method",
        metavar="NAME",
        choices=METHODS,
        help=f"a classical method in place of a network: {', '.join(METHODS)}",
    )
    enhance.add_argument("--model", metavar="CLASS", help=model_help)
    enhance.add_argument(
        "--exposure",
        metavar="STOPS",
        type=float,
        default=0.0,
        help="brighter than the model's choice, or below 0 darker. Nothing clips",
    )
    enhance.add_argument(
        "--strength",
        metavar="FRACTION",
        type=float,
        default=1.0,
        help="from 0, the input, to 1, the full effect (default)",
    )
    enhance.add_argument(
        "--brightness", metavar="FACTOR", type=float, default=1.0, help="multiplies the result; may clip"
    )
    enhance.add_argument(
        "--sequence", action="store_true", help="a folder's photos are frames: keep the exposure steady"
    )
    enhance.add_argument("--format", help="jpeg, png, tiff, webp, avif, heic or jxl (default: each input's own)")
    enhance.add_argument("--quality", metavar="N", type=int, help="the quality of lossy outputs, from 1 to 100")
    enhance.add_argument("--strip-location", action="store_true", help="leave out where the image was taken")
    enhance.add_argument("--layers", action="store_true", help="also fill DIR/reflectance and DIR/illumination")
    enhance.add_argument("--compare", action="store_true", help="also save before/after images in DIR/compare")
    enhance.add_argument(
        "--precision", choices=_PRECISIONS, default="auto", help="auto is bfloat16 on hardware that has it"
    )
    choice = enhance.add_mutually_exclusive_group()
    choice.add_argument("--overwrite", action="store_true", help="replace existing outputs (never an input)")
    choice.add_argument("--skip-existing", action="store_true", help="keep existing outputs, and do the rest")
    enhance.set_defaults(run=actions.run_enhance)

    export = commands.add_parser("export", help="write a network as ONNX")
    export.add_argument("--weights", metavar="FILE", type=Path, help=weights_help)
    export.add_argument("--model", metavar="CLASS", help=model_help)
    export.add_argument("-o", "--output", metavar="FILE", type=Path, required=True, help="the ONNX file to write")
    export.add_argument("--overwrite", action="store_true", help="replace an existing output")
    export.set_defaults(run=actions.run_export)

    score = commands.add_parser("score", help="score a folder of images against their references")
    score.add_argument("outputs", metavar="OUTPUT_DIR", type=Path)
    score.add_argument("references", metavar="REFERENCE_DIR", type=Path)
    score.set_defaults(run=actions.run_score)

    evaluate = commands.add_parser("evaluate", help="enhance test sets and score the results")
    evaluate.add_argument(
        "data",
        metavar="DATA",
        type=Path,
        nargs="+",
        help="a folder of pairs, of splits or of dark photos; or a CSV list",
    )
    choice = evaluate.add_mutually_exclusive_group()
    choice.add_argument("--weights", metavar="FILE", type=Path, help=weights_help)
    choice.add_argument(
        "--method",
        metavar="NAME",
        choices=("input", *METHODS),
        help="a classical method, as for enhance; or input, which changes nothing",
    )
    evaluate.add_argument("--model", metavar="CLASS", help=model_help)
    evaluate.add_argument("--precision", choices=_PRECISIONS, help="by default a run's own, and otherwise float32")
    evaluate.add_argument("-o", "--output", metavar="DIR", type=Path, help="keep the scores and images, for `table`")
    evaluate.set_defaults(run=actions.run_evaluate)

    table = commands.add_parser("table", help="compare runs, sweeps and evaluations")
    table.add_argument("folders", metavar="RUN_DIR", type=Path, nargs="+")
    table.add_argument(
        "--format", choices=("markdown", "latex", "csv"), default="markdown", help="the LaTeX needs booktabs"
    )
    table.add_argument(
        "--baseline",
        metavar="ROW",
        help="the row that others are compared with, by its folder or name (default: the first)",
    )
    table.add_argument("--html", metavar="FILE", type=Path, help="also write a page with curves and images")
    table.set_defaults(run=actions.run_table)

    for command in (enhance, export, evaluate):
        command.add_argument(
            "--output-key",
            metavar="KEY",
            help="which item of the model's tuple or dict is the image (default: a run's)",
        )
    for command in (score, evaluate, table):
        command.add_argument(
            "--metrics", metavar="A,B", type=lambda text: text.split(","), help="use only these metrics"
        )
    for command in (score, evaluate):
        command.add_argument("--json", action="store_true", help="print the means and each image's scores as JSON")
        command.add_argument(
            "--lpips", choices=("vgg", "alex", "none"), default="vgg", help="the network behind LPIPS (default: vgg)"
        )
        command.add_argument(
            "--config-dir", metavar="DIR", action="append", default=[], help="add the metrics in DIR/metric/*.yaml"
        )

    check = commands.add_parser("check", help="name wrong pairs, and test images that are in the training set")
    check.add_argument("data", metavar="DATA", type=Path)
    check.set_defaults(run=actions.run_check)

    doctor = commands.add_parser("doctor", help="check in about a minute that training and enhancing work here")
    doctor.set_defaults(run=actions.run_doctor)
    for command in (enhance, score, evaluate, doctor):
        _add_device(command)
    _add_studies(commands)
    return parser


def _add_device(command: argparse.ArgumentParser) -> None:
    command.add_argument("--device", default="auto", help="cpu, cuda, cuda:N or mps (default: cuda if there is a GPU)")


def _add_studies(commands: Any) -> None:
    racing = "budget=smoke|cpu|cpu_long|defaults|paper data.root=DIR run_dir=DIR lpips=vgg|alex|none seeds=[0,1] jobs=N"
    problems = "|".join(PROBLEMS)
    comparing = (
        f"problem={problems} problem.file=FILE passes=N run_dir=DIR tune=true seeds=N study=race|paths|intervals|energy"
    )
    for name, run, purpose, settings in (
        ("reproduce", actions.run_reproduce, "train and score everything in the paper's Tables 2 and 3", racing),
        ("tune", actions.run_tune, "try each optimizer's learning rates on the validation split", racing),
        (
            "compare",
            actions.run_compare,
            "compare the optimizers on a small problem with a penalty, such as the lasso",
            comparing,
        ),
    ):
        command = commands.add_parser(name, help=purpose, description=purpose)
        command.add_argument("overrides", metavar="SETTING=VALUE", nargs="*", help=f"{settings} ...")
        command.set_defaults(run=run)
        if name != "compare":  # its problems are too small for a GPU
            _add_device(command)

    report = commands.add_parser("report", help="write the tables and report.html from a folder's records alone")
    report.add_argument("folder", metavar="RUN_DIR", type=Path)
    report.set_defaults(run=actions.run_report)

    benchmark = commands.add_parser("benchmark", help="compare MatrixSTNAdam with AdamW, SOAP, Muon and Schedule-Free")
    benchmark.add_argument(
        "action", choices=("run", "time", "report"), help="make the missing runs, time a step, or write the tables"
    )
    for option, default, purpose in (
        ("--data", "data/lol_dataset", "the folder of LOL"),
        ("--records", "runs/benchmark", "the folder for the records"),
    ):
        benchmark.add_argument(
            option, metavar="DIR", type=Path, default=default, help=f"{purpose} (default: {default})"
        )
    for option in ("--tasks", "--entrants"):
        benchmark.add_argument(option, metavar="NAME", nargs="+", default=[], help=f"run only these {option[2:]}")
    benchmark.set_defaults(run=actions.run_benchmark)
    for command in (report, benchmark):
        command.add_argument(
            "-o", "--output", metavar="DIR", type=Path, help="the folder for the report (default: the records' folder)"
        )

    validate = commands.add_parser("validate", help="compare models on held-out training pairs and darkened photos")
    steps = validate.add_subparsers(metavar="ACTION", required=True)
    split = steps.add_parser("split", help="lay out LOL's training pairs and some well-lit photos in a new folder")
    for name in ("lol", "photos", "folder"):
        split.add_argument(name, metavar=name.upper(), type=Path)
    split.set_defaults(run=actions.run_validate_split)
    score = steps.add_parser("score", help="print a line of JSON for each model")
    score.add_argument("folder", metavar="FOLDER", type=Path)
    score.add_argument("weights", metavar="WEIGHTS", nargs="+")
    _add_device(score)
    score.set_defaults(run=actions.run_validate_score)
