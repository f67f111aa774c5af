"""The errors that a user can act on. The command line prints them without a traceback."""


class LowlightError(Exception):
    """A fault in a file or a setting. The message names it and gives the cause."""


class Diverged(LowlightError):
    """Training broke down. The same command would break down again."""


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote as a cause."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200]


class Stopped(BaseException):
    """A signal ended the run. Like KeyboardInterrupt it is no Exception, so it ends a sweep too."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.signal_number = signal_number
