"""The command line. Each command imports what it needs when it runs, so that --help is instant."""

import argparse
import json
import signal
import sys
from pathlib import Path

from lowlight.errors import LowlightError, Stopped
from lowlight.messages import show_messages


def _score(arguments: argparse.Namespace) -> None:
    from lowlight.evaluation.metrics import describe, score_folders

    result = score_folders(arguments.outputs, arguments.references, arguments.lpips)
    print(json.dumps(result, indent=2) if arguments.json else f"{len(result['per_image'])} images: {describe(result)}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("lowlight", description="Train and score low-light image enhancers.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    commands.add_parser("train", help="train a model, as in: lowlight train optimizer=stnadam_sarah")

    score = commands.add_parser("score", help="score a folder of images against their references")
    score.add_argument("outputs", metavar="OUTPUT_DIR", type=Path)
    score.add_argument("references", metavar="REFERENCE_DIR", type=Path)
    score.add_argument("--json", action="store_true", help="print the means and each image's scores as JSON")
    score.add_argument("--lpips", choices=("vgg", "alex", "none"), default="vgg", help="its backbone (default: vgg)")
    score.set_defaults(run=_score)
    return parser


def main(argv: list[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    show_messages()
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
        print("Stopped. The same command resumes the run.", file=sys.stderr)
        sys.exit(128 + stop.signal_number)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
