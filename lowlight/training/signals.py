"""Requests to stop: SIGTERM, SIGUSR1 and Ctrl-C."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, name)]


@contextmanager
def on_stop_signal(action: Callable[[int], object]) -> Iterator[None]:
    """Inside the block, a stop signal calls `action(its number)` and does nothing else."""
    before = {number: signal.signal(number, lambda number, _: action(number)) for number in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
