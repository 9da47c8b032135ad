"""Who takes part, and how each one's executable is built."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import compiler
from ..paths import ROOT
from ..selection import report_missing
from .release import COMMIT, released_tree


@dataclass(frozen=True)
class Package:
    debian_name: str
    header: str
    version_macros: Sequence[str]


@dataclass(frozen=True)
class Contender:
    name: str
    label: str
    library: str | None = None
    package: Package | None = None
    # At the largest size, where a run takes minutes, it takes part only with --runs.
    skips_largest: bool = False
    # For the last release: the adapter that is built against it.
    released_adapter: str | None = None

    def tree(self) -> Path:
        return released_tree() if self.released_adapter else ROOT

    def build(self) -> Path:
        source = Path(__file__).with_name(f"{self.released_adapter or self.name}.c")
        return compiler.build(source, self.name, self.library, self.tree())


TIMEWHEEL = Contender("timewheel", "libtimewheel", "timewheel")
BATCHED = Contender("timewheel_batched", "libtimewheel, batches of 64", "timewheel")
RELEASE = Contender(
    "release", f"release {COMMIT}", "timewheel", released_adapter="timewheel"
)
RELEASE_DISCARD = Contender(
    "release_discard",
    f"release {COMMIT}, discard/touch",
    "timewheel",
    skips_largest=True,
    released_adapter="timewheel_discard",
)
INTRUSIVE = Contender("intrusive", "intrusive wheel, inlined")
LIBEV = Contender(
    "libev",
    "libev",
    "ev",
    Package("libev-dev", "ev.h", ["EV_VERSION_MAJOR", "EV_VERSION_MINOR"]),
)
LIBUV = Contender(
    "libuv",
    "libuv",
    "uv",
    Package("libuv1-dev", "uv.h", ["UV_VERSION_MAJOR", "UV_VERSION_MINOR"]),
    skips_largest=True,
)
LIBEVENT = Contender(
    "libevent",
    "libevent",
    "event_core",
    Package("libevent-dev", "event2/event.h", ["LIBEVENT_VERSION"]),
    skips_largest=True,
)

OURS = (TIMEWHEEL, BATCHED, RELEASE, RELEASE_DISCARD)
CONTENDERS = {each.name: each for each in (*OURS, INTRUSIVE, LIBEV, LIBUV, LIBEVENT)}


def installed(contenders: Sequence[Contender]) -> list[Contender]:
    """Leave out the missing peers, saying how to get each."""
    present = []
    for contender in contenders:
        package = contender.package
        if package is None or compiler.has_header(package.header):
            present.append(contender)
        else:
            report_missing(contender.name, f"apt-get install {package.debian_name}")
    return present
