"""Bar, scatter and heatmap traces. Series also differ by hatch, dash or marker, for greyscale."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from nonstd.presentation.charts.style import BLUE, GREY, PALETTE
from nonstd.presentation.figures.conversion import (
    FOREGROUND_COLOUR,
    LINE_STYLES,
    POINTS_PER_PIXEL,
    AxisScale,
    PlotlySpec,
    Rgba,
    broadcast_property,
    convert_label,
    format_point_labels,
    get_title,
    parse_colour,
)

# In greyscale, blue is dark and grey is medium, so those two need no hatch.
_HATCHES = {parse_colour(BLUE)[:3]: "", parse_colour(GREY)[:3]: ""} | {
    parse_colour(colour)[:3]: hatch
    for colour, hatch in zip(
        PALETTE[1:7], ("////", "....", "xxxx", "\\\\\\\\", "||||", "++"), strict=True
    )
}
# Ordered by Plotly's numeric symbol codes.
_MARKERS = {
    "circle": "o",
    "square": "s",
    "diamond": "D",
    "cross": "P",
    "x": "X",
    "triangle-up": "^",
    "triangle-down": "v",
    "triangle-left": "<",
    "triangle-right": ">",
    "pentagon": "p",
    "hexagon": "h",
    "star": "*",
    "line-ns": "|",
    "line-ew": "_",
}
_DRAW_STYLES = {"hv": "steps-post", "vh": "steps-pre", "hvh": "steps-mid"}
# Plotly's text position -> Matplotlib's alignment and the sign of the offset.
_ALIGNMENTS = {
    "left": ("right", -1),
    "right": ("left", 1),
    "top": ("bottom", 1),
    "bottom": ("top", -1),
}
_CHARACTERS_PER_AXIS = 75  # approximate
_MAX_VECTOR_CELLS = 2_500  # larger heatmaps are rasterized


@dataclass
class PlotContext:
    """The axes and chart being drawn, with the state that accumulates across traces."""

    axes: Axes
    layout: PlotlySpec
    traces: list[PlotlySpec]
    x_scale: AxisScale
    y_scale: AxisScale
    legend_entries: list[tuple[Artist, str]] = field(default_factory=list)
    stack_heights: defaultdict[float, float] = field(default_factory=lambda: defaultdict(float))

    def get_scale(self, axis_name: str) -> AxisScale:
        return self.x_scale if axis_name == "x" else self.y_scale

    def get_trace_index(self, trace: PlotlySpec) -> int:
        return next(index for index, candidate in enumerate(self.traces) if candidate is trace)

    def get_default_colour(self, trace: PlotlySpec) -> str:
        return PALETTE[self.get_trace_index(trace) % len(PALETTE)]

    def add_legend_entry(self, trace: PlotlySpec, handle: Artist) -> None:
        if trace.get("name") and trace.get("showlegend", True):
            self.legend_entries.append((handle, convert_label(trace["name"])))


def draw_bars(plot: PlotContext, trace: PlotlySpec) -> None:
    is_horizontal = trace.get("orientation") == "h"
    position_axis, value_axis = ("y", "x") if is_horizontal else ("x", "y")
    position_scale, value_scale = plot.get_scale(position_axis), plot.get_scale(value_axis)
    values = trace.get(value_axis, [])
    if not (count := len(values)):
        return
    lengths = np.nan_to_num(value_scale.convert_lengths(values))
    positions = position_scale(trace.get(position_axis, range(count)))
    positions, widths = _compute_bar_geometry(plot, trace, position_scale, positions)
    bases = np.zeros(count)
    if "base" in trace:
        bases = value_scale(broadcast_property(trace["base"], count))
    elif plot.layout.get("barmode") in ("stack", "relative"):
        bases = np.array([plot.stack_heights[position] for position in positions])
        plot.stack_heights.update(zip(positions, bases + lengths, strict=True))

    fills = _parse_marker_colours(trace, count, plot.get_default_colour(trace))
    hatches = [_HATCHES.get(fill[:3], "") for fill in fills]
    add_bars = plot.axes.barh if is_horizontal else plot.axes.bar
    bars = add_bars(positions, lengths, widths, bases, color=fills, edgecolor="white", linewidth=0)
    for bar, hatch in zip(bars, hatches, strict=True):
        bar.set_hatch(hatch)
    plot.add_legend_entry(trace, Patch(fc=fills[0], ec="white", lw=0, hatch=hatches[0]))
    ends = bases + lengths
    _draw_error_bars(plot, trace, *((ends, positions) if is_horizontal else (positions, ends)))

    extent = max(np.ptp(np.concatenate([bases, ends])), *plot.stack_heights.values(), 1e-12)
    labels = [] if trace.get("textposition") == "none" else format_point_labels(trace, count)
    xy_step = 1 if is_horizontal else -1
    for label, position, base, length in zip(labels, positions, bases, lengths, strict=False):
        label_length = len(label) + 1 if is_horizontal else 4
        if trace.get("textposition") == "outside":
            side = ("right", "left", "top", "bottom")[2 * (not is_horizontal) + int(length < 0)]
            _draw_text(plot, label, (base + length, position)[::xy_step], side)
        elif label and abs(length) / extent > label_length / _CHARACTERS_PER_AXIS:
            box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            _draw_text(plot, label, (base + length / 2, position)[::xy_step], bbox=box, size=8)


def _compute_bar_geometry(
    plot: PlotContext, trace: PlotlySpec, scale: AxisScale, positions: np.ndarray
) -> tuple[np.ndarray, np.ndarray | float]:
    """Return the bars' centres and widths. Grouped bars divide the width of each position."""
    if "width" in trace:
        return positions, scale.convert_lengths(trace["width"])
    steps = np.diff(np.unique(positions))
    width = (steps.min() if len(steps) else 1) * (1 - plot.layout.get("bargap", 0.2))
    if plot.layout.get("barmode", "group") != "group":
        return positions, width
    trace_ids = [id(candidate) for candidate in plot.traces if candidate["type"] == "bar"]
    width /= len(trace_ids)
    return positions + width * (trace_ids.index(id(trace)) - (len(trace_ids) - 1) / 2), width


def draw_scatter(plot: PlotContext, trace: PlotlySpec) -> None:
    indices = range(len(trace.get("x") or trace.get("y") or []))
    x, y = plot.x_scale(trace.get("x", indices)), plot.y_scale(trace.get("y", indices))
    mode, line = trace.get("mode", "lines+markers"), trace.get("line", {})
    css_colour = line.get("color", plot.get_default_colour(trace))
    line_colour = parse_colour(css_colour, trace.get("opacity", 1))
    fill_colour = (*line_colour[:3], 0.3)
    properties: dict[str, Any] = {"linestyle": "none"}
    if fill := trace.get("fill"):
        fill_colour = parse_colour(trace["fillcolor"]) if "fillcolor" in trace else fill_colour
        fill_area = plot.axes.fill if fill == "toself" else plot.axes.fill_between
        fill_area(x, y, color=fill_colour, linewidth=0)
    if "lines" in mode and line.get("width", 2):
        properties = {
            "color": line_colour,
            "linestyle": LINE_STYLES.get(line.get("dash", _get_default_dash(plot, trace)), "--"),
            "linewidth": max(line.get("width", 2), 1.5) * POINTS_PER_PIXEL,
        }
        plot.axes.plot(x, y, drawstyle=_DRAW_STYLES.get(line.get("shape"), "default"), **properties)
    if "markers" in mode and len(x):
        properties |= _draw_markers(plot, trace, x, y, css_colour)
    if fill and "color" not in properties:
        plot.add_legend_entry(trace, Patch(color=fill_colour))
    elif mode != "text":
        plot.add_legend_entry(trace, Line2D([], [], **properties))
    _draw_error_bars(plot, trace, x, y)
    if "text" in mode:
        font, count = trace.get("textfont", {}), len(x)
        gap = 5 if "markers" in mode else 1
        for label, side, text_colour, size_pixels, *point in zip(
            format_point_labels(trace, count),
            broadcast_property(trace.get("textposition", ""), count),
            broadcast_property(font.get("color", FOREGROUND_COLOUR), count),
            broadcast_property(font.get("size", 14), count),
            x,
            y,
            strict=True,
        ):
            size = size_pixels * POINTS_PER_PIXEL
            _draw_text(
                plot, label, tuple(point), side, gap, color=parse_colour(text_colour), size=size
            )


def _get_default_dash(plot: PlotContext, trace: PlotlySpec) -> str:
    """Cycle through the dash patterns for named line traces; other traces are solid."""
    trace_ids = [id(line) for line in plot.traces if line.get("mode") == "lines" and "name" in line]
    if id(trace) not in trace_ids:
        return "solid"
    return list(LINE_STYLES)[trace_ids.index(id(trace)) % len(LINE_STYLES)]


def _parse_marker_colours(trace: PlotlySpec, count: int, default_colour: str) -> list[Rgba]:
    marker = trace.get("marker", {})
    css_colours = broadcast_property(marker.get("color", default_colour), count)
    opacities = broadcast_property(marker.get("opacity", trace.get("opacity", 1)), count)
    return list(map(parse_colour, css_colours, opacities, strict=True))


def _draw_markers(
    plot: PlotContext, trace: PlotlySpec, x: np.ndarray, y: np.ndarray, default_colour: str
) -> dict[str, Any]:
    """Draw the markers, and return the Line2D properties of their legend handle."""
    marker, count = trace.get("marker", {}), len(x)
    fills = np.array(_parse_marker_colours(trace, count, default_colour))
    sizes = np.array(broadcast_property(marker.get("size", 6), count), float) * POINTS_PER_PIXEL
    default_symbol = plot.get_trace_index(trace) if "name" in trace else 0
    symbols = broadcast_property(marker.get("symbol", default_symbol), count)
    border = marker.get("line", {})
    legend_properties: dict[str, Any] = {}
    for symbol in dict.fromkeys(symbols):
        mask = np.array([candidate == symbol for candidate in symbols]) & (fills[:, 3] > 0)
        if not mask.any():
            continue
        name = list(_MARKERS)[symbol % 100 % 12] if isinstance(symbol, int) else symbol
        is_open = name.endswith("-open") or (isinstance(symbol, int) and symbol // 100 == 1)
        shape = _MARKERS.get(name.removesuffix("-open"), "o")
        is_stroke = shape in "|_"
        has_border = border.get("width") and isinstance(border.get("color"), str) and not is_open
        edge_colours = parse_colour(border["color"]) if has_border else fills[mask]
        plot.axes.scatter(
            x[mask],
            y[mask],
            sizes[mask] ** 2,
            marker=shape,
            facecolors="none" if is_open and not is_stroke else fills[mask],
            edgecolors=None if is_stroke else edge_colours,
            linewidths=1 if is_open or is_stroke or has_border else 0,
            clip_on=trace.get("cliponaxis", True),
            zorder=3,
        )
        if not legend_properties:
            colour = tuple(fills[mask][0])
            legend_properties = {
                "marker": shape,
                "mec": colour,
                "mfc": "none" if is_open else colour,
            }
    return legend_properties


def draw_heatmap(plot: PlotContext, trace: PlotlySpec) -> None:
    z = np.ma.masked_invalid(np.array(trace["z"], dtype=float))
    stops = [
        (offset, _composite_on_white(parse_colour(css))) for offset, css in trace["colorscale"]
    ]
    is_vector = z.size <= _MAX_VECTOR_CELLS
    mesh = plot.axes.pcolormesh(
        _compute_cell_edges(plot.x_scale(trace.get("x", range(z.shape[1]))), z.shape[1]),
        _compute_cell_edges(plot.y_scale(trace.get("y", range(z.shape[0]))), z.shape[0]),
        z,
        cmap=LinearSegmentedColormap.from_list("", stops),
        vmin=trace.get("zmin"),
        vmax=trace.get("zmax"),
        edgecolors="white" if trace.get("xgap") and is_vector else "none",
        linewidth=0.6,
        rasterized=not is_vector,
    )
    if trace.get("showscale", True):
        spec = trace.get("colorbar", {})
        colorbar = plot.axes.figure.colorbar(
            mesh, ax=plot.axes, label=get_title(spec), aspect=30, pad=0.02
        )
        if "ticktext" in spec:
            colorbar.set_ticks(spec["tickvals"], labels=list(map(convert_label, spec["ticktext"])))


def _compute_cell_edges(coordinates: np.ndarray, cell_count: int) -> np.ndarray:
    """Return `cell_count` + 1 edges. Plotly's `coordinates` are either edges or centres."""
    if len(coordinates) > cell_count:
        return coordinates
    half_widths = np.diff(coordinates) / 2 if cell_count > 1 else np.array([0.5])
    first_edge, last_edge = coordinates[:1] - half_widths[0], coordinates[-1:] + half_widths[-1]
    return np.concatenate([first_edge, coordinates[:-1] + half_widths, last_edge])


def _composite_on_white(colour: Rgba) -> tuple[float, float, float]:
    red, green, blue = (1 - colour[3] * (1 - channel) for channel in colour[:3])
    return red, green, blue


def _draw_error_bars(plot: PlotContext, trace: PlotlySpec, x: np.ndarray, y: np.ndarray) -> None:
    for axis_name in "xy":
        spec = trace.get(f"error_{axis_name}", {})
        if upper := spec.get("array"):
            extents = np.array([spec.get("arrayminus", upper), upper], dtype=float).clip(min=0)
            colour = FOREGROUND_COLOUR
            if trace["type"] != "bar":
                colour = parse_colour(spec.get("color", colour))
            errors: dict[str, Any] = {f"{axis_name}err": extents}
            plot.axes.errorbar(x, y, fmt="none", ecolor=colour, elinewidth=0.8, capsize=2, **errors)


def _draw_text(
    plot: PlotContext,
    text: str,
    point: tuple[Any, ...],
    text_position: str = "",
    gap_points: float = 3,
    **properties: Any,
) -> None:
    """Draw `text` beside `point`, at a Plotly `text_position` such as "top right"."""
    if not text or np.isnan(point).any():
        return
    (horizontal_alignment, x_sign), (vertical_alignment, y_sign) = (
        next((_ALIGNMENTS[side] for side in sides if side in text_position), ("center", 0))
        for sides in (("left", "right"), ("top", "bottom"))
    )
    annotation = plot.axes.annotate(
        text,
        point,
        (gap_points * x_sign, gap_points * y_sign),
        textcoords="offset points",
        ha=horizontal_alignment,
        va=vertical_alignment,
        annotation_clip=False,
        zorder=4,
        **properties,
    )
    # Text centred in a cell or bar cannot affect the margins, and measuring it is slow.
    annotation.set_in_layout(bool(x_sign or y_sign))
