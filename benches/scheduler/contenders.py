"""Who takes part, and the command that starts each one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import compiler
from ..selection import report_missing
from . import jvm


@dataclass(frozen=True)
class Contender:
    name: str
    label: str
    library: str | None = None
    java_class: str | None = None
    # The Debian package of each jar that it needs.
    jars: tuple[tuple[str, Path], ...] = ()

    def missing_packages(self) -> list[str]:
        lacks_jdk = self.java_class is not None and not jvm.is_installed()
        absent = [package for package, jar in self.jars if not jar.exists()]
        return ["default-jdk-headless", *absent] if lacks_jdk else absent

    def build(self) -> list[str]:
        if self.java_class:
            return jvm.build(self.java_class, [jar for _, jar in self.jars])
        source = Path(__file__).with_name(f"{self.name}.c")
        return [str(compiler.build(source, f"scheduler_{self.name}", self.library))]


TIMEWHEEL = Contender("timewheel", "libtimewheel", library="timewheel")
NETTY = Contender(
    "netty",
    "Netty HashedWheelTimer",
    java_class="NettyTimers",
    jars=(("libnetty-java", jvm.NETTY_JAR),),
)
JDK = Contender("jdk", "JDK executor", java_class="JdkTimers")
NANOSLEEP = Contender("nanosleep", "bare clock_nanosleep")

CONTENDERS = {each.name: each for each in (TIMEWHEEL, NETTY, JDK, NANOSLEEP)}


def installed(contenders: Sequence[Contender]) -> list[Contender]:
    """Leave out the missing peers, saying how to get each."""
    for each in contenders:
        if packages := " ".join(each.missing_packages()):
            report_missing(each.name, f"apt-get install {packages}")
    return [each for each in contenders if not each.missing_packages()]
