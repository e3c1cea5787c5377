"""Layout, colours and labels shared by all charts."""

import html
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import zip_longest
from typing import Any

import numpy as np
import plotly.graph_objects as go

# The Okabe-Ito palette: safe for colour-blind readers, and visible on white and on near-black.
BLUE, ORANGE, GREEN, PINK = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
SKY, RED, YELLOW, GREY = "#56B4E9", "#D55E00", "#F0E442", "#8C8C8C"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW, GREY)
# Nearly transparent at 0, so that a zero cell matches the background of either theme.
HEATMAP_COLOUR_SCALE = (
    (0.0, "rgba(86,180,233,0.06)"),
    (0.5, "rgba(46,147,205,0.5)"),
    (1.0, "rgba(0,114,178,1)"),
)

_MAX_LABEL_LENGTH = 32
SHORT_LABEL_LENGTH = 18  # for heatmaps, scatter plots and half-width charts
# Hides the label of a thin bar, which Plotly would otherwise shrink until it is illegible.
HIDE_SMALL_TEXT = {"mode": "hide", "minsize": 13}
LABELLED_BAR_WIDTH = 0.46  # in axis units, for use with `build_labelled_bars_layout`
_DARK_CELL_THRESHOLD = 0.7
_CELL_PIXELS, _DIGIT_PIXELS, _LETTER_PIXELS, _MARGIN_PIXELS = 14, 6, 7, 40
_MAX_FULL_SIZE_ROWS, _HEATMAP_MARGIN_PIXELS = 20, 240
# Horizontal, because a vertical colour bar would take a fifth of a phone's width.
_COLOUR_BAR = {
    "orientation": "h",
    "thickness": 10,
    "len": 0.8,
    "y": 1,
    "yanchor": "bottom",
    "ypad": 4,
}
_FONT = {"size": 15}  # Streamlit's default of 12 pixels is too small for a projector
_AXIS_FONTS = {"tickfont": _FONT, "title": {"font": _FONT}}


def escape_label(text: object) -> str:
    """Escape user text, since Plotly interprets tags such as <b>, <br> and <a>."""
    return html.escape(str(text), quote=False)


def build_category_axis(
    names: Iterable[object], title: str | None = None, max_length: int = _MAX_LABEL_LENGTH
) -> dict[str, object]:
    """Return the layout of an axis with `names` as the tick labels at 0, 1, 2...

    Traces must use these indices as coordinates: given names, Plotly merges equal labels and
    parses `007` as a number.
    """
    labels = shorten_labels(names, max_length)
    return {
        "tickmode": "array",
        "tickvals": list(range(len(labels))),
        "ticktext": [escape_label(label) for label in labels],
        "title": title,
        "showgrid": False,
        "zeroline": False,
        "automargin": True,
        # At a positive angle, the last label would overflow the chart and be hidden.
        "autotickangles": [0, -40, -90],
        "ticklabeloverflow": "allow",
    }


def build_labelled_bars_layout(
    names: Iterable[object], notes: Iterable[str] = ()
) -> dict[str, Any]:
    """Return the layout of horizontal bars at 0, 1, 2... with a name and a note above each.

    Long names as tick labels would take a phone's whole width. Notes are right-aligned.
    """
    labels = [escape_label(label) for label in shorten_labels(names, _MAX_LABEL_LENGTH + 9)]
    defaults = {"xref": "paper", "yanchor": "bottom", "showarrow": False, "borderpad": 0}
    annotations = [
        defaults | {"text": text, "x": x, "xanchor": side, "y": row - LABELLED_BAR_WIDTH / 2 - 0.03}
        for x, side, texts in ((0, "left", labels), (1, "right", list(notes)))
        for row, text in enumerate(texts)
    ]
    return {
        "height": 130 + 54 * len(labels),
        "annotations": annotations,
        "margin": {"r": 20},
        "yaxis": {"visible": False, "range": [len(labels) - 0.55, -0.75]},
    }


def compute_bar_chart_height(bar_count: int) -> int:
    """Return the height in pixels at which every horizontal bar has a legible label."""
    return 96 + 28 * max(bar_count, 3)


def compute_min_width(chart: go.Figure) -> int:
    """Return a heatmap's minimum legible width in pixels, or 0 for any other chart."""
    column_labels = chart.layout.xaxis.ticktext
    if not (column_labels and chart.data and chart.data[0].type == "heatmap"):
        return 0
    text_lengths = [
        len(str(text))
        for trace in chart.data
        if trace.type == "scatter" and "text" in (trace.mode or "") and trace.text is not None
        for text in trace.text
    ]
    cell_pixels = max(_CELL_PIXELS, _DIGIT_PIXELS * max(text_lengths, default=0) + 2)
    row_label_length = max(map(len, chart.layout.yaxis.ticktext or [""]))
    return len(column_labels) * cell_pixels + _LETTER_PIXELS * row_label_length + _MARGIN_PIXELS


def build_cell_overlays(
    intensities: np.ndarray,
    cell_labels: Mapping[tuple[int, int], tuple[str, str]],
    show_values: bool,
) -> list[go.Scatter]:
    """Return transparent markers for a heatmap's cells, since a heatmap emits no click events.

    `intensities` has the heatmap's shape and values in [0, 1]. `cell_labels` maps (row, column) to
    the formatted value and the hover text. Text is white on dark cells, and themed on the others.
    """
    dark_cells = [cell for cell in cell_labels if intensities[cell] > _DARK_CELL_THRESHOLD]
    light_cells = [cell for cell in cell_labels if intensities[cell] <= _DARK_CELL_THRESHOLD]
    return [
        go.Scatter(
            x=[column for _, column in cells],
            y=[row for row, _ in cells],
            mode="markers+text" if show_values else "markers",
            marker_color="rgba(0,0,0,0)",
            text=[cell_labels[cell][0] for cell in cells],
            textfont_color=colour,
            customdata=[cell_labels[cell][1] for cell in cells],
            hovertemplate="%{customdata}%{text}<extra></extra>",
        )
        for cells, colour in ((dark_cells, "white"), (light_cells, None))
    ]


def apply_layout(figure: go.Figure, height: int = 340, **overrides: object) -> go.Figure:
    """Set the default margins, legend, colours and fonts, merged with `overrides`, in place."""
    defaults = {
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "colorway": PALETTE,
        "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.0, "x": 0, "font": _FONT},
        "dragmode": False,
        "font": _FONT,
        "hoverlabel": {"font": _FONT},
        "xaxis": _AXIS_FONTS,
        "yaxis": _AXIS_FONTS,
    }
    if figure.data and figure.data[0].type == "heatmap":
        heatmap = figure.data[0]
        heatmap.colorbar.update(_COLOUR_BAR, title_side="top")
        if len(heatmap.z) > _MAX_FULL_SIZE_ROWS:
            small_fonts = _AXIS_FONTS | {"tickfont": {"size": 12}}
            height = max(height, _HEATMAP_MARGIN_PIXELS + _CELL_PIXELS * len(heatmap.z))
            defaults |= {"height": height, "xaxis": small_fonts, "yaxis": small_fonts}
    # `update_layout`, or assigning the template again, takes longer than building the chart.
    layout = {
        key: part for key, part in figure.layout.to_plotly_json().items() if key != "template"
    }
    figure.layout = layout | _merge_layouts(defaults, overrides)
    return figure


def _merge_layouts(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in overrides.items():
        if key == "title" and not isinstance(value, Mapping):
            value = {"text": value}
        is_nested = isinstance(value, Mapping)
        merged[key] = _merge_layouts(base.get(key, {}), value) if is_nested else value
    return merged


def shorten_labels(names: Iterable[object], max_length: int = _MAX_LABEL_LENGTH) -> list[str]:
    """Truncate `names` to about `max_length` characters, keeping distinct names distinct.

    The middle of a name is elided, since ids and paths tend to differ at their ends. Labels that
    would collide show their first difference instead, and are lengthened until they differ.
    """
    full_names = [str(name) for name in names]
    labels = {name: _elide_middle(name, max_length) for name in full_names}
    length = max_length
    while collisions := _find_collisions(labels):
        for group in collisions:
            columns = zip_longest(*group)
            difference = next(index for index, column in enumerate(columns) if len(set(column)) > 1)
            labels |= {name: _elide_around(name, difference, length) for name in group}
        length += 4
    return [labels[name] for name in full_names]


def _find_collisions(labels: Mapping[str, str]) -> list[list[str]]:
    names_by_label = defaultdict(list)
    for name, label in labels.items():
        names_by_label[label].append(name)
    return [group for group in names_by_label.values() if len(group) > 1]


def _elide_middle(name: str, max_length: int) -> str:
    half = max_length // 2
    return name if len(name) <= max_length else f"{name[:half]}…{name[1 - half :]}"


def _elide_around(name: str, index: int, max_length: int) -> str:
    """Keep the start of `name` and a window around the character at `index`."""
    if len(name) <= max_length:
        return name
    head_length = max_length // 3
    window_length = max_length - head_length - 2
    start = max(min(index - window_length // 2, len(name) - window_length), head_length)
    end = start + window_length
    return (
        name[:head_length] + "…" * (start > head_length) + name[start:end] + "…" * (end < len(name))
    )
