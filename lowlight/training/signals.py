"""Requests to stop: SIGTERM, SIGUSR1 and Ctrl-C."""

import os
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.process import BaseProcess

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


@contextmanager
def forward_stop_signals(children: Callable[[], Iterable[BaseProcess]]) -> Iterator[list[int]]:
    """Inside the block, stop signals go on to `children()`, and their numbers into the list."""
    received: list[int] = []

    def forward(number: int) -> None:
        received.append(number)
        for child in children():
            assert child.pid is not None
            with suppress(ProcessLookupError):
                os.kill(child.pid, number)

    with on_stop_signal(forward):
        yield received
