"""The command line."""

import io
import signal
import sys

from lowlight.cli.parser import parse
from lowlight.errors import LowlightError, Stopped
from lowlight.messages import show_messages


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
            arguments = parse(argv)
            arguments.run(arguments)
    except (LowlightError, OSError) as error:
        sys.exit(f"error: {error}")
    except Stopped as stop:
        print("Stopped. The same command resumes from whatever was saved.", file=sys.stderr)
        sys.exit(128 + stop.signal_number)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
