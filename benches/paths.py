"""Where the benchmarks read and write."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = ROOT / "include"
RELEASE = ROOT / "target" / "release"
EXECUTABLES = ROOT / "target" / "bench"
DOCS = ROOT / "docs"
PERFORMANCE_PAGE = DOCS / "performance.md"
