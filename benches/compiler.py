"""Building the C and C++ benchmarks, and finding the libraries that they link."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .errors import BenchError
from .paths import EXECUTABLES, INCLUDE, RELEASE, ROOT

FLAGS = ("-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra", "-Werror")


def run_compiler(
    *arguments: str, source: str = "", is_cpp: bool = False
) -> subprocess.CompletedProcess[str]:
    variable, default = ("CXX", "c++") if is_cpp else ("CC", "cc")
    command = [*shlex.split(os.environ.get(variable) or default), *arguments]
    try:
        return subprocess.run(
            command, input=source, capture_output=True, text=True, check=False
        )
    except FileNotFoundError:
        raise BenchError(
            f"{command[0]} was not found: apt-get install build-essential"
        ) from None


def compiler_version() -> str:
    return run_compiler("--version").stdout.partition("\n")[0]


def has_header(header: str) -> bool:
    found = run_compiler(
        "-E", "-xc++", "-", source=f"#include <{header}>\n", is_cpp=True
    )
    return found.returncode == 0


def header_version(header: str, macros: Sequence[str]) -> str:
    """Join with dots the values that a header gives to its version macros."""
    source = f"#include <{header}>\n{' '.join(macros)}\n"
    expanded = run_compiler("-E", "-P", "-xc", "-", source=source).stdout
    return ".".join(expanded.split()[-len(macros) :]).strip('"')


def require_our_library() -> None:
    if not (RELEASE / "libtimewheel.so").exists():
        raise BenchError("libtimewheel.so is not built: cargo build --release")


def build(source: Path, name: str, library: str | None, tree: Path = ROOT) -> Path:
    """``tree`` is the checkout whose header and library are used."""
    include, release = (tree / it.relative_to(ROOT) for it in (INCLUDE, RELEASE))
    if library == "timewheel":
        require_our_library()
    EXECUTABLES.mkdir(parents=True, exist_ok=True)
    executable = EXECUTABLES / name
    is_cpp = source.suffix == ".cpp"
    done = run_compiler(
        "-std=c++17" if is_cpp else "-std=c11",
        *FLAGS,
        "-g",  # lets perf annotate a row
        f"-I{include}",
        str(source),
        f"-o{executable}",
        f"-L{release}",
        f"-Wl,-rpath,{release}",
        *([f"-l{library}"] if library else []),
        "-ldl",
        "-lm",
        "-pthread",
        is_cpp=is_cpp,
    )
    if done.returncode != 0:
        raise BenchError(f"{source.name} did not compile\n{done.stderr}")
    return executable
