"""What a type checker makes of users' calls."""

import os
import subprocess
import sys
from pathlib import Path

from support import ROOT


def test_mypy_refuses_wrong_arguments_and_knows_what_a_retry_gives(tmp_path):
    calls = Path(__file__).with_name("typed_calls.py")
    result = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--cache-dir", os.devnull, calls],
        env={**os.environ, "MYPYPATH": str(ROOT / "bindings/python"), "PYTHONPATH": ""},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
