"""An SVG of small bar charts, each on a linear scale of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from .markdown import figure

COLUMNS = 2
MARGIN = 20
HEADING_HEIGHT = 64
PANEL_WIDTH = 430
LABEL_WIDTH = 195
LONGEST_BAR = 175
LINE_HEIGHT = 20
BAR_HEIGHT = 14

# The chart paints its own background: an image cannot know the colour of the page.
PAPER = "#ffffff"
BORDER = "#d0d5db"
INK = "#20252b"
FAINT_INK = "#59626c"


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    colour: str


@dataclass(frozen=True)
class Panel:
    title: str
    bars: Sequence[Bar]


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(content)}</text>'


def draw_panel(panel: Panel, left: int, top: int) -> list[str]:
    shapes = [text(left, top + BAR_HEIGHT, panel.title, 'font-weight="bold"')]
    largest = max(bar.value for bar in panel.bars)
    axis = left + LABEL_WIDTH
    for line, bar in enumerate(panel.bars, start=1):
        y = top + line * LINE_HEIGHT + 4
        baseline = y + BAR_HEIGHT - 3
        length = max(1.0, LONGEST_BAR * bar.value / largest)
        rectangle = (
            f'<rect x="{axis}" y="{y}" width="{length:.1f}" height="{BAR_HEIGHT}" '
            f'fill="{bar.colour}"/>'
        )
        shapes += [
            text(axis - 8, baseline, bar.label, 'text-anchor="end"'),
            rectangle,
            text(axis + length + 6, baseline, figure(bar.value)),
        ]
    return shapes


def bar_charts(title: str, subtitle: str, panels: Sequence[Panel]) -> str:
    panel_height = (max(len(panel.bars) for panel in panels) + 2) * LINE_HEIGHT
    width = 2 * MARGIN + COLUMNS * PANEL_WIDTH
    height = HEADING_HEIGHT + -(-len(panels) // COLUMNS) * panel_height
    root = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" font-family="sans-serif" '
        f'font-size="12" fill="{INK}">'
    )
    background = (
        f'<rect x="0.5" y="0.5" width="{width - 1}" height="{height - 1}" rx="8" '
        f'fill="{PAPER}" stroke="{BORDER}"/>'
    )
    shapes = [
        root,
        f"<title>{escape(title)}</title>",
        background,
        text(MARGIN, 30, title, 'font-size="16" font-weight="bold"'),
        text(MARGIN, 49, subtitle, f'fill="{FAINT_INK}"'),
    ]
    for place, panel in enumerate(panels):
        row, column = divmod(place, COLUMNS)
        left = MARGIN + column * PANEL_WIDTH
        shapes += draw_panel(panel, left, HEADING_HEIGHT + row * panel_height)
    return "\n".join([*shapes, "</svg>", ""])
