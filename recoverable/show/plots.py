"""Charts, drawn by matplotlib. It is slow to load, so import this module only to draw."""

import re
import textwrap
import warnings
from collections.abc import Sequence
from io import BytesIO
from math import nan
from threading import Lock
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from numpy.typing import NDArray

from recoverable.show.blocks import Chart, CurvePoint, Curves, Forest, Surface, Survival
from recoverable.show.rounding import interval_title
from recoverable.support.wording import visible

_BLUE, _PALE, _ORANGE, _GREY = "#0b5c9c", "#a9cbe8", "#d5400a", "#596069"
_LINES = [  # they differ in grey too
    (_BLUE, "-"),
    (_ORANGE, "--"),
    ("#1b7a43", "-."),
    ("#7a3e9d", ":"),
    (_GREY, (0, (8, 2))),
    ("#9c6b00", (0, (4, 1, 1, 1, 1, 1))),
]
_LONGEST_LABEL = 70
_UPRIGHT_WIDTH = 34  # letters in a line of a label that runs up the plot
_STYLE = {
    "font.size": 9,
    "text.parse_math": False,  # a name may hold dollar signs
    "svg.fonttype": "none",
    "svg.hashsalt": "recoverable",  # the same chart is the same file
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e1e4e8",
    "hatch.linewidth": 0.4,
    "legend.frameon": False,
}
_DRAWING = Lock()  # the style is a setting of the whole process, so one chart is drawn at a time
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def to_svg(chart: Chart) -> str:
    """Return the chart as an `<svg>` element, to stand in a page."""
    svg = to_bytes(chart, "svg").decode()
    return svg[svg.index("<svg") :]


def to_bytes(chart: Chart, file_type: str) -> bytes:
    """Return the chart as a file of this type: svg, png or pdf."""
    with _DRAWING, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        if file_type == "svg":  # its reader's fonts set the text
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        axes = Figure((6, 3.6)).add_subplot()
        match chart:
            case Forest():
                _forest(axes, chart)
            case Curves():
                _curves(axes, chart)
            case Surface():
                _surface(axes, chart)
            case Survival():
                _survival(axes, chart)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(
                loc="lower left",
                bbox_to_anchor=(0, 1),
                ncols=4 if isinstance(chart, Forest | Survival) else 2,
                borderaxespad=0.2,
            )
        file, metadata = BytesIO(), _UNDATED.get(file_type)
        axes.figure.figure.savefig(
            file, format=file_type, dpi=300, bbox_inches="tight", metadata=metadata
        )
    return file.getvalue()


def _forest(axes: Axes, chart: Forest) -> None:
    rows = chart.rows
    axes.figure.figure.set_size_inches(6, 0.15 + 0.4 * len(rows))
    # With both present, the estimate stands a little above the line and complete rows below.
    apart = 0.16 * any(row.complete_rows is not None for row in rows)
    spans = [
        ([row.bounds for row in rows], "bounds", _PALE, 7),
        ([row.interval for row in rows], interval_title(chart.level), _BLUE, 1.5),
    ]
    edges = _edges(chart)
    for pairs, label, colour, width in spans:
        if lines := [(i - apart, *np.clip(ends, *edges)) for i, ends in enumerate(pairs) if ends]:
            axes.hlines(*zip(*lines, strict=True), color=colour, linewidth=width, label=label)
    if any(np.isinf(ends).any() for pairs, *_ in spans for ends in pairs if ends):
        axes.set_xlim(edges)
    marks = [
        ([row.estimate for row in rows], -apart, "estimate", "o", _BLUE, _BLUE),
        ([row.complete_rows for row in rows], apart, "complete rows only", "D", _ORANGE, "white"),
    ]
    for values, offset, label, marker, edge, face in marks:
        if any(value is not None for value in values):
            xs = [nan if value is None else value for value in values]
            ys = [i + offset for i in range(len(rows))]
            axes.plot(xs, ys, marker, markersize=5, mec=edge, mfc=face, label=label)
    if chart.null is not None:
        axes.axvline(chart.null, color=_GREY, linewidth=0.8)
    axes.set_yticks(range(len(rows)), [_label(row.label) for row in rows])
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=_label(chart.axis))
    axes.tick_params(left=False)
    axes.spines.left.set_visible(False)
    axes.grid(axis="x")


def _edges(chart: Forest) -> tuple[float, float]:
    """Return two places beyond all that is finite, to which a line with no end is drawn."""
    numbers = [chart.null]
    for row in chart.rows:
        numbers += [row.estimate, row.complete_rows, *(row.bounds or ()), *(row.interval or ())]
    finite = [one for one in numbers if one is not None and np.isfinite(one)] or [0.0]
    margin = (max(finite) - min(finite) or 1) / 5
    return min(finite) - margin, max(finite) + margin


def _curves(axes: Axes, chart: Curves) -> None:
    is_alone = len(chart.curves) == 1
    for i, curve in enumerate(chart.curves):
        x, estimate, low, high, complete = _columns(curve.points)
        (colour, dashes), label = _LINES[i % len(_LINES)], _label(curve.label) or "estimate"
        # matplotlib leaves out of the legend a label that starts with an underscore.
        axes.plot(
            x, estimate, color=colour, ls=dashes, marker="." * (len(x) < 5), label=f" {label}"
        )
        band, shade = (interval_title(chart.level), 0.18) if is_alone else (None, 0.06)
        axes.fill_between(x, low, high, color=colour, alpha=shade, linewidth=0, label=band)
        if not is_alone:  # bands that overlap cannot be told apart by their shade
            axes.plot(x, np.transpose([low, high]), color=colour, ls=dashes, linewidth=0.5)
        if not np.isnan(complete).all():
            apart = None if i else "complete rows only"
            edge = _ORANGE if is_alone else colour
            axes.plot(x, complete, "D", ms=3.5, mec=edge, mfc="white", clip_on=False, label=apart)
    if not is_alone:
        axes.plot([], color=_GREY, linewidth=0.5, label=f"{interval_title(chart.level)}s")
    if chart.null is not None:
        axes.axhline(chart.null, color=_GREY, linewidth=0.8)
    for (name, at), dashes in zip(chart.marks.items(), (":", "--", "-."), strict=False):
        axes.axvline(at, color=_ORANGE, linestyle=dashes, linewidth=1.2, label=_label(name))
    axes.set(xlabel=_label(chart.x_axis), ylabel=_upright(chart.y_axis), xmargin=0)
    if chart.log_x:
        axes.set_xscale("log")
        ticks = _ratios(*axes.get_xlim())
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.minorticks_off()
    axes.grid()


def _survival(axes: Axes, chart: Survival) -> None:
    def below(text: str, x: float, line: float, across: str = "data", **style: Any) -> None:
        place = {"xycoords": (across, "axes fraction"), "textcoords": "offset points"}
        shift = (0 if across == "data" else -24, -46 - 12 * line)
        axes.annotate(text, (x, 0), shift, **{"annotation_clip": False, **place, **style})

    end = max(curve.end for curve in chart.curves) or 1
    for i, curve in enumerate(chart.curves):
        (colour, dashes), label = _LINES[i % len(_LINES)], _label(curve.label)
        x = [*curve.times, max(curve.end, curve.times[-1])]
        low, high, values = ([*y, *y[-1:]] for y in (curve.low, curve.high, curve.values or ()))
        axes.fill_between(x, low, high, step="post", color=colour, alpha=0.15, linewidth=0)
        for line, name in [(values, label)] if values else [(low, label), (high, "")]:
            axes.step(x, line, where="post", color=colour, ls=dashes, label=name and f" {name}")
        below(label, 0, i + 1, "axes fraction", ha="right", color=colour)
        for time, count in curve.at_risk.items():
            if float(time) <= end:
                below(f"{count:,}", float(time), i + 1, ha="center", color=colour)
    band = interval_title(chart.level) if chart.curves[0].values else "bounds"
    axes.fill([], color=_GREY, alpha=0.2, linewidth=0, label=band)
    below("Number at risk", 0, 0, "axes fraction", ha="right", weight="bold")
    axes.set_xticks(sorted({float(time) for curve in chart.curves for time in curve.at_risk}))
    top = max(max(curve.high) for curve in chart.curves)
    axes.set(xlabel=_label(chart.x_axis), ylabel=_upright(chart.y_axis), xlim=(0, end))
    axes.set_ylim(0, min(1.1 * top, 1.02) or 1)
    axes.grid(axis="y")


def _surface(axes: Axes, chart: Surface) -> None:
    x, estimate, low, high, _ = np.stack([_columns(row) for row in chart.rows], axis=1)
    # Contours run straight between the points, so they are found on the scale that is drawn.
    place = [np.log(side) if chart.log_axes else side for side in (x[0], np.array(chart.ys))]
    filled = axes.contourf(*place, estimate, levels=10, cmap="Blues", alpha=0.75)
    axes.figure.colorbar(filled, label=_upright(chart.z_axis)).outline.set_visible(False)
    if chart.null is not None:
        doubt = np.minimum(chart.null - low, high - chart.null)
        if (doubt > 0).any():
            axes.contourf(*place, doubt, [0, np.inf], colors="none", hatches=["\\\\"])
            label = f"the {interval_title(chart.level)} holds {chart.null:g}"
            axes.fill([], fill=False, hatch="\\" * 4, label=label)
        if (doubt > 0).any() and (doubt < 0).any():
            axes.contour(*place, doubt, [0], colors="black", linewidths=0.8)
        if (estimate < chart.null).any() and (estimate > chart.null).any():
            axes.contour(*place, estimate, [chart.null], colors=_ORANGE)
            axes.plot([], color=_ORANGE, label=f"the estimate is {chart.null:g}")
    axes.set(xlabel=_label(chart.x_axis), ylabel=_upright(chart.y_axis))
    for axis, side in zip((axes.xaxis, axes.yaxis), place, strict=True):
        if chart.log_axes:
            ticks = _ratios(*np.exp(side[[0, -1]]))
            axis.set_ticks(np.log(ticks), [f"{tick:g}" for tick in ticks])


def _columns(points: Sequence[CurvePoint]) -> NDArray[np.float64]:
    rows = [(p.x, p.estimate, *(p.interval or (nan, nan)), p.complete_rows) for p in points]
    return np.array(sorted(rows, key=lambda row: row[0]), float).reshape(-1, 5).T


def _ratios(low: float, high: float) -> list[float]:
    """Round places on a logarithmic axis."""
    for subs in ((1,), (1, 2, 5), (1, 1.5, 2, 3, 5, 7)):
        ticks = LogLocator(subs=subs, numticks=9).tick_values(low, high)
        if len(inside := [float(t) for t in ticks if 0.999 * low <= t <= 1.001 * high]) > 3:
            return inside
    return sorted({float(f"{tick:.3g}") for tick in np.geomspace(low, high, 3)})


def _upright(text: str) -> str:
    """Return the label of a vertical axis. A long one breaks at its first comma or colon, and
    wherever else it must.
    """
    if len(text := _label(text)) <= _UPRIGHT_WIDTH:
        return text
    parts = re.split("(?<=[,:]) (?![^(]*\\))", text, maxsplit=1)
    return "\n".join(textwrap.fill(part, _UPRIGHT_WIDTH) for part in parts)


def _label(text: str) -> str:
    return visible(text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…")
