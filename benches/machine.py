"""A description of the machine, to stand beside its figures."""

from __future__ import annotations

import os
import platform
from pathlib import Path


def processor() -> str:
    for line in Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines():
        key, _, value = line.partition(":")
        if key.strip() == "model name":
            return value.strip()
    return platform.machine()


def last_level_cache() -> str | None:
    sizes = sorted(Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size"))
    if not sizes:
        return None
    kibibytes = int(sizes[-1].read_text(encoding="utf-8").strip().rstrip("K"))
    return f"{kibibytes / 1024:g} MiB of last-level cache"


def describe_machine() -> str:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    kernel = ".".join(platform.release().split(".")[:2])
    parts = [
        processor(),
        f"{os.cpu_count()} logical cores",
        last_level_cache(),
        f"{memory / 2**30:.0f} GiB of memory",
        f"{platform.system()} {kernel} on {platform.machine()}",
    ]
    return ", ".join(part for part in parts if part)
