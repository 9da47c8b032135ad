"""What several test files share."""

import os
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]

# How long a test waits for what must happen. Only a failing test waits it out.
PATIENCE = 30


def run_python(source, *, cwd=None, **environment):
    return subprocess.run(
        [sys.executable, "-c", textwrap.dedent(source)],
        env={**os.environ, "PYTHONPATH": str(ROOT / "bindings/python"), **environment},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )


def output_of(source, **options):
    """What a program prints, which must end with status 0 and nothing on stderr."""
    result = run_python(source, **options)
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    return result.stdout


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.001)
    return condition()


def nothing(*_):
    pass


def throw(error):
    raise error


class Payload:
    """Something that a weak reference can watch."""


class Finalizer:
    def __init__(self, action):
        self.action = action

    def __del__(self):
        self.action()


class Gate:
    """A callback that stays in its run until it is let through."""

    def __init__(self):
        self.entered, self.opened = threading.Event(), threading.Event()
        self.has_left = False

    def __call__(self):
        self.entered.set()
        self.opened.wait(PATIENCE)
        self.has_left = True

    def open_soon(self):
        threading.Timer(0.03, self.opened.set).start()
