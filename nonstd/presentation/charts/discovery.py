"""Charts of clustering, account linking and segmentation."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from nonstd.presentation.charts.similarity import plot_projection
from nonstd.presentation.charts.style import (
    BLUE,
    GREY,
    LABELLED_BAR_WIDTH,
    PALETTE,
    RED,
    SHORT_LABEL_LENGTH,
    apply_layout,
    build_labelled_bars_layout,
    escape_label,
    shorten_labels,
)
from nonstd.similarity.layout import PlanarProjection
lazy from nonstd.tasks.clustering.results import ClusteringResult
lazy from nonstd.tasks.linking.results import LinkingResult
lazy from nonstd.tasks.segmentation import SegmentationResult

_MAX_PAIRS, _DATE_TICK_COUNT = 6, 5
# A segment narrower than this fraction of the axis is labelled with the writer's number only.
_MIN_NAMED_SEGMENT_FRACTION = 0.12


def plot_clusters(result: ClusteringResult, ids: Sequence[str]) -> go.Figure:
    """Plot each compared text as a point, with one colour and symbol per group."""
    points = pd.DataFrame(result.points, pd.Index(ids), ["x", "y"])
    digits = len(str(len(result.groups)))
    names = [
        f"Group {label + 1:{digits}}" if label < len(result.groups) else None
        for label in result.labels
    ]
    categories = pd.Series(names, points.index, dtype=object)
    projection = PlanarProjection(points.dropna(), np.zeros(2), {})
    return plot_projection(projection, categories.fillna("Alone"), categories.isna(), "Alone")


def plot_links(result: LinkingResult) -> go.Figure:
    """Plot the highest pair scores, with the link threshold at 0."""
    count = min(len(result.scores), _MAX_PAIRS)
    scores = result.scores[:count]
    labels = shorten_labels([*result.a[:count], *result.b[:count]], SHORT_LABEL_LENGTH)
    names = [f"{a} and {b}" for a, b in zip(labels[:count], labels[count:], strict=True)]
    bars = go.Bar(
        x=scores,
        y=np.arange(count),
        orientation="h",
        width=LABELLED_BAR_WIDTH,
        name="Score",
        marker_color=[BLUE if score > 0 else GREY for score in scores],
        hovertemplate="%{x:.1f}<extra></extra>",
    )
    limit = 1.05 * max(abs(scores).max(initial=0), 1)
    decisions = ["linked" if score > 0 else "not linked" for score in scores]
    return apply_layout(
        go.Figure(bars).add_vline(0, line={"color": GREY, "dash": "dot", "width": 1}),
        **build_labelled_bars_layout(names, decisions),
        xaxis={"title": "Score: over 0 is a link", "range": [-limit, limit], "zeroline": False},
        showlegend=False,
    )


def plot_segmentation(result: SegmentationResult, dates: Sequence[str | None] = ()) -> go.Figure:
    """Plot the writers' segments as a band above the running mean of the style.

    A change point is a vertical line with an error bar for its interval. Messages are equally
    spaced, so that gaps in time take no width; `dates` only label the ticks.
    """
    length, (positions, values) = result.segments[-1].end, result.trace.T
    # The range covers at least one text's deviation, so that noise does not fill the chart.
    limit = max(abs(values).max(initial=0), 1.5)
    band_bottom, band_centre, band_top = 1.25 * limit, 1.6 * limit, 1.95 * limit
    figure = go.Figure(
        go.Scatter(
            x=positions + 1,
            y=values,
            mode="lines",
            name="Style, as a running mean",
            line={"color": GREY, "width": 2},
            hovertemplate="%{x:,}<extra></extra>",
        )
    )
    shapes: list[dict[str, object]] = []
    annotations = []
    min_named_width = _MIN_NAMED_SEGMENT_FRACTION * length
    for segment in result.segments:
        start, end, colour = segment.start, segment.end, PALETTE[segment.writer % len(PALETTE)]
        shapes.append(
            {"type": "rect", "x0": start + 0.5, "x1": end + 0.5, "y0": band_bottom, "y1": band_top}
            | {"fillcolor": colour, "opacity": 0.4, "line": {"width": 0}}
        )
        if end - start > min_named_width / 6:
            label = segment.name if end - start > min_named_width else str(segment.writer + 1)
            annotations.append(
                {"x": (start + end + 1) / 2, "y": band_centre, "showarrow": False, "text": label}
            )
    if result.changes:
        boundaries, earliest, latest = np.array(
            [(change.position, change.earliest, change.latest) for change in result.changes]
        ).T
        shapes += [
            {"type": "line", "x0": x + 0.5, "x1": x + 0.5, "y0": -1.1 * limit, "y1": band_top}
            | {"line": {"color": RED, "width": 1, "dash": "dot"}}
            for x in boundaries.tolist()
        ]
        figure.add_scatter(
            x=boundaries + 0.5,
            y=np.full(len(boundaries), band_bottom),
            mode="markers",
            name="Change, with its likely range",
            marker={"color": RED, "symbol": "diamond", "size": 11},
            error_x={"array": latest - boundaries, "arrayminus": boundaries - earliest}
            | {"symmetric": False, "color": RED, "thickness": 3},
            customdata=boundaries + 1,
            hovertemplate="At %{customdata:,}<extra></extra>",
        )
    x_axis: dict[str, object] = {
        "title": "Character" if result.is_document else "Message",
        "range": [0.5, length + 0.5],
    }
    if len(dates) and all(dates):
        tick_positions = np.linspace(0.08 * length, 0.92 * length, _DATE_TICK_COUNT)
        ticks = np.unique(tick_positions.astype(int)).tolist()
        x_axis["tickvals"] = [tick + 1 for tick in ticks]
        x_axis["ticktext"] = [f"{tick + 1:,}<br>{escape_label(dates[tick])[:10]}" for tick in ticks]
    figure.update_layout(shapes=shapes, annotations=annotations)
    y_axis = {"visible": False, "range": [-1.1 * limit, band_top]}
    return apply_layout(figure, 300, xaxis=x_axis, yaxis=y_axis, showlegend=True)
