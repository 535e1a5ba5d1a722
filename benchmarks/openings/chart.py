"""Draws the share of callers cut off against the wait, as an SVG that reads on light and dark pages."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from benchmarks.calls.chart import ACCENT_COLOR, TEXT_COLOR
from benchmarks.calls.report import Results
from benchmarks.openings.systems import SYSTEMS

_WIDTH, _HEIGHT = 760, 430
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 560, 46, 356
_WAIT_TICK_MS, _CUT_OFF_TICK_PERCENT = 500, 10
_LABEL_SPACING = 38


@dataclass(frozen=True)
class _Axes:
    max_wait_ms: int
    max_cut_off_percent: int

    def to_x(self, wait_ms: float) -> int:
        return round(_LEFT + (_RIGHT - _LEFT) * wait_ms / self.max_wait_ms)

    def to_y(self, cut_off_percent: float) -> int:
        return round(_BOTTOM - (_BOTTOM - _TOP) * cut_off_percent / self.max_cut_off_percent)


def draw_svg(results: Results) -> str:
    summaries = {name: summary for name, summary in results["systems"].items() if "mean_wait_ms" in summary}
    waits = [summary[key] for summary in summaries.values() for key in ("median_wait_ms", "mean_wait_ms")]
    cut_offs = [summary["cut_off_percent"] for summary in summaries.values()]
    axes = _Axes(_round_up(waits, _WAIT_TICK_MS), _round_up(cut_offs, _CUT_OFF_TICK_PERCENT))
    shapes = list(_draw_axes(axes))
    label_y = _BOTTOM + _LABEL_SPACING
    bottom_to_top = sorted(summaries.items(), key=lambda item: item[1]["cut_off_percent"])
    for index, (name, summary) in enumerate(bottom_to_top, start=1):
        min_y = _TOP + (len(summaries) - index) * _LABEL_SPACING
        label_y = max(min_y, min(axes.to_y(summary["cut_off_percent"]), label_y - _LABEL_SPACING))
        shapes.append(_draw_system(name, summary, axes, label_y))
    title = f"Callers cut off against wait, on {results['conditions']['opening_count']} recorded openings"
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" viewBox="0 0 {_WIDTH} {_HEIGHT}" '
            f'role="img" font-family="system-ui, sans-serif" font-size="13" fill="{TEXT_COLOR}">',
            f"<title>{title}</title>",
            f'<text x="12" y="22" font-size="14" font-weight="600">{title}</text>',
            *shapes,
            f'<text x="12" y="{_HEIGHT - 10}" font-size="12">Lower left is better. A dot is the median and a '
            "ring the mean. Audio: Gridspace-Stanford Harper Valley corpus, CC BY 4.0.</text>",
            "</svg>\n",
        ]
    )


def _round_up(values: list[float], step: int) -> int:
    """Returns the first multiple of `step` above all `values`."""
    return step * (math.floor(max(values, default=0) / step) + 1)


def _draw_axes(axes: _Axes) -> Iterator[str]:
    for percent in range(0, axes.max_cut_off_percent + 1, _CUT_OFF_TICK_PERCENT):
        y = axes.to_y(percent)
        yield f'<path d="M{_LEFT} {y}H{_RIGHT}" stroke="{TEXT_COLOR}" opacity="{0.2 if percent else 1}"/>'
        yield f'<text x="{_LEFT - 8}" y="{y + 4}" text-anchor="end">{percent}%</text>'
    for wait_ms in range(0, axes.max_wait_ms + 1, _WAIT_TICK_MS):
        x = axes.to_x(wait_ms)
        yield f'<path d="M{x} {_TOP}V{_BOTTOM}" stroke="{TEXT_COLOR}" opacity="{0.2 if wait_ms else 1}"/>'
        yield f'<text x="{x}" y="{_BOTTOM + 18}" text-anchor="middle">{wait_ms}</text>'
    yield (
        f'<text x="{(_LEFT + _RIGHT) // 2}" y="{_BOTTOM + 39}" text-anchor="middle">'
        "Wait from the end of speech to the first sound, ms</text>"
    )
    middle_y = (_TOP + _BOTTOM) // 2
    yield f'<text transform="translate(18 {middle_y}) rotate(-90)" text-anchor="middle">Cut off</text>'


def _draw_system(name: str, summary: dict[str, Any], axes: _Axes, label_y: int) -> str:
    """The label is right of the plot, at `label_y`, with a leader line to the markers."""
    color = ACCENT_COLOR if name.startswith("hookflash") else TEXT_COLOR
    median_ms, mean_ms, percent = (
        summary["median_wait_ms"],
        summary["mean_wait_ms"],
        summary["cut_off_percent"],
    )
    median_x, mean_x, y = axes.to_x(median_ms), axes.to_x(mean_ms), axes.to_y(percent)
    return (
        f'<g fill="{color}"><g stroke="{color}" fill="none">'
        f'<path d="M{median_x} {y}H{mean_x}" stroke-width="2"/>'
        f'<circle cx="{mean_x}" cy="{y}" r="6" stroke-width="2"/>'
        f'<path d="M{max(median_x, mean_x) + 9} {y}H{_RIGHT}L{_RIGHT + 18} {label_y}" '
        f'stroke-dasharray="2 4"/></g><circle cx="{median_x}" cy="{y}" r="5"/>'
        f'<text x="{_RIGHT + 24}" y="{label_y - 2}" font-weight="600">{SYSTEMS[name].label}</text>'
        f'<text x="{_RIGHT + 24}" y="{label_y + 13}" font-size="12">'
        f"{percent:g}%, median {median_ms} ms</text></g>"
    )
