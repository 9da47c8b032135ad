"""Running the `timewheel` command as a user would."""

import contextlib
import json
import os
import pty
import subprocess

from support import PATIENCE, ROOT

PROGRAM = ROOT / "target" / "release" / "timewheel"


class Command:
    """With an address in the environment, and perhaps a queue's name."""

    def __init__(self, address, name=None):
        self.environment = {**os.environ, "TIMEWHEEL_ADDRESS": str(address)}
        self._start = [PROGRAM, *(["--queue", name] if name else [])]

    def start(self, *words, **streams):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(
            [*self._start, *words], env=self.environment, **{**pipes, **streams}
        )

    def run(self, *words, stdin=b"", status=0):
        """Standard output as bytes, and standard error as text."""
        done = subprocess.run(
            [*self._start, *words],
            env=self.environment,
            input=stdin,
            capture_output=True,
            timeout=PATIENCE,
        )
        assert done.returncode == status, done.stderr
        return done.stdout, done.stderr.decode()

    def __call__(self, *words, **options):
        return self.run(*words, **options)[0].decode()

    def json(self, *words, **options):
        return objects(self.run(*words, "--json", **options)[0])

    def refusal(self, *words, status=2, **options):
        return self.run(*words, status=status, **options)[1]

    def on_terminal(self, *words, typed=b""):
        """The exit status, and all that the terminal got."""
        ours, theirs = pty.openpty()
        process = self.start(*words, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        os.write(ours, typed)
        shown = b""
        # Linux reports the end of a terminal as an error.
        with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
            while part := terminal.read(4096):
                shown += part
        return process.wait(PATIENCE), shown.decode()


def objects(lines):
    return [json.loads(line) for line in lines.splitlines()]


def lines_of(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()
