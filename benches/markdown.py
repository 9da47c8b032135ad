"""Markdown tables, and the generated sections of a page."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from .errors import BenchError


def figure(value: float) -> str:
    """Keep two or three digits: any more would be noise."""
    if value >= 100:
        return f"{value:,.0f}"
    return f"{value:.1f}" if value >= 1 else f"{value:.2g}"


def table(header: Sequence[str], rows: Sequence[Sequence[str]], labels: int = 1) -> str:
    """Pad the cells for a terminal; columns after the labels align to the right."""
    widths = [max(4, *map(len, column)) for column in zip(header, *rows)]

    def line(cells: Sequence[str]) -> str:
        padded = (
            cell.ljust(width) if column < labels else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(cells, widths))
        )
        return f"| {' | '.join(padded)} |"

    rule = [
        "-" * (width - 1) + ("-" if column < labels else ":")
        for column, width in enumerate(widths)
    ]
    return "\n".join(line(cells) for cells in [header, rule, *rows])


def text_around_section(page: Path, name: str) -> tuple[str, str]:
    """Return what comes before and after a section's body, its marks included."""
    opening, closing = f"<!-- bench:{name} -->", f"<!-- /bench:{name} -->"
    text = page.read_text(encoding="utf-8") if page.exists() else ""
    before, _, rest = text.partition(opening)
    _, closed, after = rest.partition(closing)
    if not closed:
        raise BenchError(f"{page} needs the line {opening} and then {closing}")
    return before + opening, closing + after


def replace_section(page: Path, name: str, body: str) -> None:
    before, after = text_around_section(page, name)
    page.write_text(f"{before}\n\n{body}\n\n{after}", encoding="utf-8")
