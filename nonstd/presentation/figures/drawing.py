"""Draws the subset of Plotly that the charts use: one pair of axes, shapes and annotations."""

import textwrap
from typing import Any

import numpy as np
from matplotlib import dates, ticker
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.transforms import Transform, blended_transform_factory

from nonstd.presentation.figures.conversion import (
    FOREGROUND_COLOUR,
    LINE_STYLES,
    POINTS_PER_PIXEL,
    AxisScale,
    PlotlySpec,
    convert_label,
    find_installed_fonts,
    format_number,
    get_title,
    parse_colour,
    replace_missing_glyphs,
)
from nonstd.presentation.figures.traces import PlotContext, draw_bars, draw_heatmap, draw_scatter

_WIDTH_INCHES = 6.5
_FONT_SIZE_POINTS = 9
# Characters per line.
_TITLE_LINE_LENGTH, _AXIS_TITLE_LINE_LENGTH, _LEGEND_LINE_LENGTH = 66, 80, 85
_TRACE_RENDERERS = {
    "bar": draw_bars,
    "scatter": draw_scatter,
    "scattergl": draw_scatter,
    "heatmap": draw_heatmap,
}


def build_print_style() -> dict[str, Any]:
    """Return the Matplotlib rcParams of exported figures."""
    return {
        "font.family": [*find_installed_fonts(), "sans-serif"],
        "font.size": _FONT_SIZE_POINTS,
        "text.color": FOREGROUND_COLOUR,
        "text.parse_math": False,  # labels are user text, such as "$5 or $6"
        "axes.edgecolor": "#777777",
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "grid.color": "#e2e2e2",
        "grid.linewidth": 0.6,
        "hatch.linewidth": 0.7,
        "svg.fonttype": "none",
        "svg.hashsalt": "nonstd",
    }


def draw_chart(chart: PlotlySpec, title: str, max_height_inches: float) -> Figure:
    """Draw parsed Plotly JSON. Raises ValueError for other trace types and for secondary axes."""
    layout, traces = chart["layout"], chart["data"]
    unsupported = {trace["type"] for trace in traces} - set(_TRACE_RENDERERS)
    unsupported |= {key for key in layout if key[1:] == "axis2"}
    if unsupported:
        raise ValueError(
            f"chart has unsupported trace types or axes: {', '.join(sorted(unsupported))}; "
            f"expected {', '.join(_TRACE_RENDERERS)} on one pair of axes."
        )
    title_lines = textwrap.wrap(replace_missing_glyphs(title), _TITLE_LINE_LENGTH)
    height_inches = min(layout.get("height", 340) * POINTS_PER_PIXEL / 72, max_height_inches)
    figure_size = (_WIDTH_INCHES, max(height_inches, 1.5) + 0.22 * len(title_lines))
    figure = Figure(figure_size, layout="constrained")
    x_scale, y_scale = (
        AxisScale(layout.get(f"{name}axis", {}), _collect_axis_values(traces, name))
        for name in "xy"
    )
    plot = PlotContext(figure.add_subplot(), layout, traces, x_scale, y_scale)
    for trace in traces:
        _TRACE_RENDERERS[trace["type"]](plot, trace)
    _configure_axis(plot, "x", 72 * (_WIDTH_INCHES - 1.5))
    _configure_axis(plot, "y", 72 * (height_inches - 0.6))
    for shape in layout.get("shapes", []):
        _draw_shape(plot, shape)
    for annotation in layout.get("annotations", []):
        _draw_annotation(plot, annotation)
    if plot.legend_entries and layout.get("showlegend", len(traces) > 1):
        handles, labels = zip(*plot.legend_entries, strict=True)
        column_count = max(1, _LEGEND_LINE_LENGTH // (max(map(len, labels)) + 6))
        figure.legend(
            handles, labels, loc="outside lower center", ncols=column_count, frameon=False
        )
        figure.set_figheight(figure.get_figheight() + 0.18 * ((len(labels) - 1) // column_count))
    if title_lines:
        figure.suptitle("\n".join(title_lines), x=0.01, ha="left", size=11, weight="bold")
    return figure


def _collect_axis_values(traces: list[PlotlySpec], axis_name: str) -> list[Any]:
    return [value for trace in traces for value in trace.get(axis_name, []) if value is not None]


def _configure_axis(plot: PlotContext, axis_name: str, length_points: float) -> None:
    """Set the title, ticks, limits and grid of an axis about `length_points` long."""
    axes, scale = plot.axes, plot.get_scale(axis_name)
    axis = axes.xaxis if axis_name == "x" else axes.yaxis
    spec = plot.layout.get(f"{axis_name}axis", {})
    is_visible = spec.get("visible", True)
    line_length = _AXIS_TITLE_LINE_LENGTH if axis_name == "x" else max(int(length_points / 5), 16)
    axis.set_label_text(textwrap.fill(get_title(spec).replace("\n", " "), line_length))
    if scale.axis_type == "log":
        axes.set(**{f"{axis_name}scale": "log"})
        axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
        axis.set_minor_formatter(ticker.NullFormatter())
    if scale.axis_type == "date":
        axis.set_major_locator(locator := dates.AutoDateLocator(minticks=3))
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))
    elif d3_format := spec.get("tickformat"):
        axis.set_major_formatter(lambda value, _: format_number(value + 0.0, d3_format))
    if (ticks := spec.get("tickvals", scale.categories or None)) is not None:
        labels = spec.get("ticktext", ticks if scale.categories else None)
        axis.set_ticks(scale(ticks), labels and list(map(convert_label, labels)))
        _fit_tick_labels(plot, axis_name, length_points, list(map(convert_label, labels or ticks)))
    elif scale.axis_type == "linear":
        values = _collect_axis_values(plot.traces, axis_name)
        is_integer = all(isinstance(value, int) for value in values)
        axis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=is_integer))
    if (limits := spec.get("range")) and None not in limits:
        limits = 10 ** scale(limits) if scale.axis_type == "log" else scale(limits)
        axes.set(**{f"{axis_name}lim": limits})
    elif spec.get("autorange") == "reversed":
        axis.set_inverted(True)
    if not (is_visible and spec.get("showticklabels", True)):
        axis.set_ticks([])
        axes.spines["bottom" if axis_name == "x" else "left"].set_visible(
            spec.get("showline", False)
        )
    if spec.get("mirror"):
        axes.spines["top" if axis_name == "x" else "right"].set_visible(True)
    axis.grid(is_visible and spec.get("showgrid", not scale.categories))


def _fit_tick_labels(
    plot: PlotContext, axis_name: str, length_points: float, labels: list[str]
) -> None:
    """Rotate and shrink tick labels that would overlap. No label is dropped."""
    spacing_points = length_points / max(len(labels), 1)
    max_length = max((len(line) for label in labels for line in label.split("\n")), default=0)
    is_rotated = axis_name == "x" and max_length * 0.62 * _FONT_SIZE_POINTS > spacing_points
    if is_rotated or axis_name == "y":
        axis = plot.axes.xaxis if is_rotated else plot.axes.yaxis
        axis.set_tick_params(labelsize=np.clip(0.85 * spacing_points, 2, _FONT_SIZE_POINTS))
    if is_rotated:
        angle = 40 if spacing_points > 2 * _FONT_SIZE_POINTS else 90
        for label in plot.axes.get_xticklabels():
            label.set(rotation=angle, ha="right", va="center", rotation_mode="anchor")


def _resolve_coordinates(
    plot: PlotContext, spec: PlotlySpec, suffixes: tuple[str, ...]
) -> tuple[Any, Any, Transform]:
    """Return x, y and their transform. Each is in data coordinates or a fraction of the axes."""
    coordinates, transforms = [], []
    for axis_name in "xy":
        values = [spec[f"{axis_name}{suffix}"] for suffix in suffixes]
        is_data = spec.get(f"{axis_name}ref", axis_name) == axis_name
        coordinates.append(plot.get_scale(axis_name)(values) if is_data else values)
        transforms.append(plot.axes.transData if is_data else plot.axes.transAxes)
    return coordinates[0], coordinates[1], blended_transform_factory(*transforms)


def _draw_shape(plot: PlotContext, shape: PlotlySpec) -> None:
    x, y, transform = _resolve_coordinates(plot, shape, ("0", "1"))
    line, opacity = shape.get("line", {}), shape.get("opacity", 1)
    line_colour = parse_colour(line.get("color", FOREGROUND_COLOUR), opacity)
    properties: dict[str, Any] = {
        "linestyle": LINE_STYLES.get(line.get("dash", "solid"), "--"),
        "linewidth": line.get("width", 2) * POINTS_PER_PIXEL,
        "transform": transform,
        "zorder": 0.8 if shape.get("layer") == "below" else 2.5,
    }
    if shape["type"] == "line":
        plot.axes.add_artist(Line2D(x, y, color=line_colour, **properties))
        return
    fill = parse_colour(shape.get("fillcolor", "none"), opacity)
    plot.axes.add_artist(
        Rectangle((x[0], y[0]), x[1] - x[0], y[1] - y[0], fc=fill, ec=line_colour, **properties)
    )


def _draw_annotation(plot: PlotContext, spec: PlotlySpec) -> None:
    (x,), (y,), transform = _resolve_coordinates(plot, spec, ("",))
    font, has_arrow = spec.get("font", {}), spec.get("showarrow", True)
    shift = np.array([spec.get("xshift", 0), spec.get("yshift", 0)], dtype=float)
    placement: dict[str, Any] = {"xytext": shift * POINTS_PER_PIXEL, "textcoords": "offset points"}
    if has_arrow and spec.get("axref") == "x":
        text_point = (*plot.x_scale([spec["ax"]]), *plot.y_scale([spec["ay"]]))
        placement = {"xytext": text_point, "textcoords": "data"}
    elif has_arrow:
        placement["xytext"] = (
            np.add(shift, [spec.get("ax", -10), -spec.get("ay", -30)]) * POINTS_PER_PIXEL
        )
    arrow_properties = {
        "arrowstyle": "->" if spec.get("arrowhead", 1) else "-",
        "color": parse_colour(spec.get("arrowcolor", FOREGROUND_COLOUR)),
        "linewidth": 0.8,
    }
    plot.axes.annotate(
        convert_label(spec.get("text")),
        (x, y),
        xycoords=transform,
        ha={"left": "left", "right": "right"}.get(spec.get("xanchor", ""), "center"),
        va={"top": "top", "bottom": "bottom"}.get(spec.get("yanchor", ""), "center"),
        color=parse_colour(font.get("color", FOREGROUND_COLOUR)),
        size=font.get("size", 14) * POINTS_PER_PIXEL,
        rotation=-spec.get("textangle", 0),
        arrowprops=arrow_properties if has_arrow else None,
        annotation_clip=False,
        **placement,
    )
