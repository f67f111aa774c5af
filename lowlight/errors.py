"""The errors that a user can act on. The command line prints them without a traceback."""


class LowlightError(Exception):
    """A fault in a file or a setting. The message names it and gives the cause."""


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote as a cause."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200]
