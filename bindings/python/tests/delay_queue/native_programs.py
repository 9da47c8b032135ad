"""Building and running C and C++ programs that link the queue."""

import subprocess

from support import PATIENCE, ROOT

RELEASE = ROOT / "target" / "release"


def run(*command, cwd=None):
    done = subprocess.run(
        command, cwd=cwd, capture_output=True, text=True, timeout=4 * PATIENCE
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def build(source, folder, *flags):
    compiler = ["cc", "-std=c99"] if source.suffix == ".c" else ["c++", "-std=c++17"]
    strict = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-pthread"]
    library = [f"-L{RELEASE}", f"-Wl,-rpath,{RELEASE}", "-ltimewheel_queue"]
    program = folder / source.stem
    run(
        *compiler,
        *strict,
        f"-I{ROOT / 'include'}",
        source,
        "-o",
        program,
        *library,
        *flags,
    )
    return program
