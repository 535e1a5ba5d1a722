"""Draws the main report rows as an SVG with a transparent background, for light and dark pages."""

from collections.abc import Iterator
from html import escape

from benchmarks.calls.report import HOOKFLASH, Results, Row, build_rows

SYSTEM_LABELS = {
    HOOKFLASH: "hookflash",
    "livekit-tuned": "LiveKit, tuned",
    "livekit-default": "LiveKit, default",
    "pipecat-tuned": "Pipecat, tuned",
    "pipecat-default": "Pipecat, default",
}
ACCENT_COLOR, TEXT_COLOR = "#2f7de1", "#757e89"
_COLUMNS, _PANEL_WIDTH, _MARGIN = 2, 430, 12
_LABEL_WIDTH, _MAX_BAR_WIDTH = 108, 215
_TITLE_HEIGHT, _BAR_PITCH, _PANEL_GAP = 26, 22, 20


def draw_svg(results: Results) -> str:
    panels = [row for row in build_rows(results) if row.is_charted and row.values]
    shapes, top = [], _MARGIN
    for first in range(0, len(panels), _COLUMNS):
        band = panels[first : first + _COLUMNS]
        for column, row in enumerate(band):
            shapes += _draw_panel(row, _MARGIN + column * _PANEL_WIDTH, top)
        top += _TITLE_HEIGHT + _BAR_PITCH * max(len(row.values) for row in band) + _PANEL_GAP
    width, height = _COLUMNS * _PANEL_WIDTH, top + _MARGIN
    footnote = "Shorter is better, except for calls in one process. Each panel has its own scale."
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" viewBox="0 0 {width} {height}" '
            f'role="img" font-family="system-ui, sans-serif" font-size="13" fill="{TEXT_COLOR}">',
            "<title>hookflash, LiveKit Agents and Pipecat on the same calls</title>",
            *shapes,
            f'<text x="{_MARGIN}" y="{top + 2}" font-size="12">{footnote}</text>',
            "</svg>\n",
        ]
    )


def _draw_panel(row: Row, left: int, top: int) -> Iterator[str]:
    title = escape(row.title[0].upper() + row.title[1:], quote=False)
    yield f'<text x="{left}" y="{top + 14}" font-size="14" font-weight="600">{title}</text>'
    max_value = max(row.values.values()) or 1
    for index, system in enumerate(name for name in SYSTEM_LABELS if name in row.values):
        x, y = left + _LABEL_WIDTH, top + _TITLE_HEIGHT + index * _BAR_PITCH
        length = max(2, round(_MAX_BAR_WIDTH * row.values[system] / max_value))
        style, opacity = (
            (f' fill="{ACCENT_COLOR}" font-weight="600"', 1) if system == HOOKFLASH else ("", 0.5)
        )
        yield (
            f'<g{style}><text x="{left}" y="{y + 12}">{SYSTEM_LABELS[system]}</text>'
            f'<rect x="{x}" y="{y}" width="{length}" height="15" rx="2" opacity="{opacity}"/>'
            f'<text x="{x + length + 7}" y="{y + 12}">{row.format_value(system)}</text></g>'
        )
