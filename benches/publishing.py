"""Printing a suite's report, and writing that of a full run into the docs."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .markdown import replace_section, text_around_section
from .paths import PERFORMANCE_PAGE
from .selection import Selection


def publish(
    section: str, selection: Selection, report: Callable[[Selection], Sequence[str]]
) -> None:
    """``report`` does the measuring, and returns blocks of Markdown."""
    if selection.is_full:
        # Find a missing mark now, not after minutes of measuring.
        text_around_section(PERFORMANCE_PAGE, section)
    body = "\n\n".join(report(selection))
    print(body)
    if selection.is_full:
        replace_section(PERFORMANCE_PAGE, section, body)
