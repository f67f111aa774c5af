"""No partial file outlives SIGTERM or the next run."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import picture, save

from lowlight.cli import main
from lowlight.files import replacing

WRITE = """
import sys, threading, time
from pathlib import Path
from lowlight.files import replacing
from lowlight.partials import cleaning_up_on_signals

def write():
    with replacing(Path(sys.argv[1])):
        print(flush=True)
        time.sleep(5)  # the process waits for this, if it is in a thread

if sys.argv[2] == "main":
    write()
with cleaning_up_on_signals():
    (thread := threading.Thread(target=write)).start()
    thread.join()
"""


def interrupt_a_write(path, number, thread="main"):
    with subprocess.Popen([sys.executable, "-c", WRITE, path, thread], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(number)
    return process.returncode


@pytest.mark.parametrize("thread", ["main", "other"])
def test_sigterm_removes_the_partial_file_and_keeps_the_old_one(tmp_path, thread):
    (path := tmp_path / "a.mp4").write_bytes(b"old")
    assert interrupt_a_write(path, signal.SIGTERM, thread) == 128 + signal.SIGTERM
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == {"a.mp4": b"old"}


def test_a_programs_own_handler_is_left_alone(tmp_path):
    received = []
    before = signal.signal(signal.SIGTERM, lambda number, _: received.append(number))
    try:
        with replacing(tmp_path / "a") as file:
            signal.raise_signal(signal.SIGTERM)
            file.write(b"whole")
    finally:
        signal.signal(signal.SIGTERM, before)
    assert (received, (tmp_path / "a").read_bytes()) == ([signal.SIGTERM], b"whole")


def test_the_next_run_removes_what_a_kill_left_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    interrupt_a_write(Path("out/a.mp4"), signal.SIGKILL)
    assert len(list(Path("out").iterdir())) == 1
    Path("out/.notes.partial").touch()
    with replacing(Path("out/live.mp4")):  # as another run does meanwhile
        main(["enhance", "--precision=float32", str(save(Path("b.png"), picture(0) // 6)), "-o", "out"])
    assert {path.name for path in Path("out").iterdir()} == {".notes.partial", "b.png", "live.mp4"}
