"""Building and starting the peers that run on a JVM."""

from __future__ import annotations

import os
import shutil
import subprocess
import zipfile
from collections.abc import Sequence
from pathlib import Path

from ..errors import BenchError
from ..paths import EXECUTABLES

SOURCES = Path(__file__).with_name("java")
NETTY_JAR = Path("/usr/share/java/netty-common.jar")

# A fixed heap, touched at the start, keeps resizing and page faults out of the figures.
OPTIONS = ("-Xms512m", "-Xmx512m", "-XX:+AlwaysPreTouch")


def is_installed() -> bool:
    return all(shutil.which(tool) for tool in ("java", "javac"))


def version() -> str:
    done = subprocess.run(
        ["java", "--version"], capture_output=True, text=True, check=False
    )
    return " ".join(done.stdout.split()[:2])


def jar_version(jar: Path) -> str:
    with zipfile.ZipFile(jar) as archive:
        manifest = archive.read("META-INF/MANIFEST.MF").decode()
    return manifest.partition("Implementation-Version:")[2].partition("\n")[0].strip()


def build(main_class: str, jars: Sequence[Path]) -> list[str]:
    """Compile a class and those that it uses, and return the command that runs it."""
    classes = EXECUTABLES / main_class
    shutil.rmtree(classes, ignore_errors=True)
    classes.mkdir(parents=True)
    class_path = ["-cp", os.pathsep.join(map(str, [classes, *jars]))]
    places = ["-sourcepath", str(SOURCES), "-d", str(classes)]
    source = SOURCES / f"{main_class}.java"
    done = subprocess.run(
        ["javac", *class_path, *places, str(source)],
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise BenchError(f"{source.name} did not compile with javac\n{done.stderr}")
    return ["java", *OPTIONS, *class_path, main_class]
