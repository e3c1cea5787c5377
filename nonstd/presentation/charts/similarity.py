"""Charts of a similarity space: heatmap, dendrogram and two-dimensional projection."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from scipy.cluster import hierarchy

from nonstd.presentation.charts.style import (
    BLUE,
    GREY,
    HEATMAP_COLOUR_SCALE,
    ORANGE,
    PALETTE,
    SHORT_LABEL_LENGTH,
    apply_layout,
    build_category_axis,
    build_cell_overlays,
    compute_bar_chart_height,
    escape_label,
    shorten_labels,
)
from nonstd.similarity.layout import BootstrapTree, PlanarProjection
from nonstd.similarity.samples import NO_AUTHOR_LABEL
from nonstd.similarity.spaces import MeasureDescription

STRONG_SUPPORT_THRESHOLD = 0.7  # minimum bootstrap support of a branch drawn with a solid line
_MAX_ANNOTATED_SAMPLES, _MAX_FULL_SIZE_LEAVES, _MAX_POINT_LABELS = 12, 30, 60
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross")
_MAX_CATEGORIES = 14
_PROJECTION_HEIGHT, _PROJECTION_MARGINS = 560, {"l": 50, "r": 10, "t": 60, "b": 50}

# Label placement, in pixels. A chart is as wide as the window, so a position must be free at each
# of the candidate widths.
_LABEL_FONT_SIZE, _CHARACTER_WIDTH, _LINE_HEIGHT, _MARKER_RADIUS = 13, 7.4, 18, 6
_CANDIDATE_WIDTHS = np.array([520, 680, 880, 1150, 1500])
_LABEL_DIRECTIONS = ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1))
_LABEL_GAPS = (8, 18, 30, 44, 60, 80, 100)


def plot_heatmap(
    table: pd.DataFrame, measure: MeasureDescription, selected_pair: tuple[str, str]
) -> go.Figure:
    """Plot a square table, darker for similar pairs, and outline the cell of `selected_pair`.

    The diagonal is blank, since it would dominate the colour scale.
    """
    size = len(table)
    values = np.where(np.eye(size, dtype=bool), np.nan, table)
    rows, columns = np.nonzero(~np.isnan(values))
    off_diagonal = values[rows, columns]
    max_value = off_diagonal.max() or 1
    min_value = min(off_diagonal.min(), 0.99 * max_value) if measure.is_distance else 0
    intensities, colour_scale = (values - min_value) / (max_value - min_value), HEATMAP_COLOUR_SCALE
    if measure.is_distance:
        intensities = 1 - intensities
        colour_scale = [(1 - offset, colour) for offset, colour in HEATMAP_COLOUR_SCALE[::-1]]
    decimals = max(0, 2 - int(np.floor(np.log10(max_value))))
    names = [escape_label(name) for name in table.index]
    heatmap = go.Heatmap(
        z=values,
        zmin=min_value,
        zmax=max_value,
        colorscale=colour_scale,
        xgap=2,
        ygap=2,
        hoverinfo="skip",
        colorbar={"title": measure.value_label, "thickness": 12},
    )
    labels = {
        (row, column): (
            f"{value:.{decimals}f}",
            f"{names[row]}<br>and {names[column]}: {measure.value_label} = ",
        )
        for row, column, value in zip(rows.tolist(), columns.tolist(), off_diagonal, strict=True)
    }
    overlays = build_cell_overlays(intensities, labels, size <= _MAX_ANNOTATED_SAMPLES)
    # Without these markers, a click on the diagonal would select the adjacent cell.
    diagonal = go.Scatter(
        x=np.arange(size),
        y=np.arange(size),
        mode="markers",
        marker_color="rgba(0,0,0,0)",
        customdata=names,
        hovertemplate="%{customdata}<extra></extra>",
    )
    row, column = table.index.get_indexer(pd.Index(selected_pair))
    axis = build_category_axis(table.index, max_length=SHORT_LABEL_LENGTH) | {"fixedrange": True}
    figure = go.Figure([heatmap, *overlays, diagonal])
    figure.add_shape(
        type="rect",
        x0=column - 0.5,
        x1=column + 0.5,
        y0=row - 0.5,
        y1=row + 0.5,
        line={"color": ORANGE, "width": 3},
    )
    return apply_layout(
        figure,
        min(190 + 34 * size, 720),
        xaxis=axis | {"range": [-0.5, size - 0.5]},
        yaxis=axis | {"range": [size - 0.5, -0.5]},
        hovermode="closest",
        hoverdistance=-1,
        showlegend=False,
    )


def plot_dendrogram(tree: BootstrapTree, categories: pd.Series) -> go.Figure:
    """Plot the tree with bootstrap support. `categories`, by sample name, style the leaves."""
    size, leaf_order = len(tree.names), hierarchy.leaves_list(tree.linkage)
    heights = np.concatenate([np.zeros(size), tree.linkage[:, 2]])
    positions = np.concatenate([np.argsort(leaf_order), np.zeros(size - 1)])
    paths: dict[bool, list[tuple[float | None, float | None]]] = {True: [], False: []}
    for branch, (a, b) in enumerate(tree.linkage[:, :2].astype(int)):
        node = size + branch
        positions[node] = (positions[a] + positions[b]) / 2
        vertices = [(heights[x], positions[y]) for x, y in ((a, a), (node, a), (node, b), (b, b))]
        paths[bool(tree.support[branch] >= STRONG_SUPPORT_THRESHOLD)] += [*vertices, (None, None)]
    lines = [
        go.Scatter(
            x=[x for x, _ in vertices],
            y=[y for _, y in vertices],
            mode="lines",
            name=f"Support of {STRONG_SUPPORT_THRESHOLD:.0%} or more" if is_strong else "Less",
            line={"color": BLUE, "width": 2}
            if is_strong
            else {"color": GREY, "dash": "dot", "width": 1},
            hoverinfo="skip",
        )
        for is_strong, vertices in paths.items()
    ]
    # The root contains every leaf in any tree, so its support is uninformative.
    support, is_small = tree.support[:-1], size <= _MAX_FULL_SIZE_LEAVES
    support_labels = go.Scatter(
        x=heights[size:-1],
        y=positions[size:-1],
        mode="text",
        name="Support",
        text=[f" {100 * value:.0f}" if value >= 0.5 or is_small else "" for value in support],
        textposition="top right",
        textfont_size=12,
        customdata=support,
        hovertemplate="In %{customdata:.0%} of the resampled trees<extra></extra>",
        showlegend=False,
    )
    leaves = pd.DataFrame({"x": 0.0, "y": positions[:size]}, tree.names)
    max_height = heights.max() or 1
    x_range = [-0.02 * max_height, 1.06 * max_height]
    return apply_layout(
        go.Figure([*lines, support_labels, *_build_category_traces(leaves, categories, 10)]),
        60 + (compute_bar_chart_height(size) if is_small else 96 + 19 * size),
        xaxis={"title": "Distance", "range": x_range, "zeroline": False},
        yaxis=build_category_axis(tree.names[leaf_order]) | {"range": [size - 0.5, -0.8]},
        showlegend=True,
    )


def plot_projection(
    projection: PlanarProjection,
    categories: pd.Series,
    is_anonymous: pd.Series,
    starred_category: str = NO_AUTHOR_LABEL,
) -> go.Figure:
    """Plot the points, styled by `categories`. Those in `starred_category` are grey stars.

    Both series are indexed by sample name. Above 60 points, only anonymous samples are labelled.
    """
    points = projection.points
    ranges = np.array([_compute_padded_range(points[axis]) for axis in "xy"])
    ordered = points.iloc[np.argsort(~is_anonymous[points.index].to_numpy(), kind="stable")]
    label_count = len(points)
    if label_count > _MAX_POINT_LABELS:
        label_count = min(is_anonymous[ordered.index].sum(), _MAX_POINT_LABELS)
    labels = shorten_labels(ordered.index[:label_count], SHORT_LABEL_LENGTH)
    positions = (ordered.to_numpy() - ranges[:, 0]) / np.ptp(ranges, axis=1)
    plot_height = _PROJECTION_HEIGHT - _PROJECTION_MARGINS["t"] - _PROJECTION_MARGINS["b"]
    offsets = compute_label_offsets(positions, labels, plot_height)
    annotations = [
        {"x": x, "y": y, "text": escape_label(label), "ax": offset[0], "ay": -offset[1]}
        | {"arrowcolor": GREY, "arrowwidth": 1, "arrowhead": 0, "standoff": 5, "borderpad": 0}
        | {"font": {"size": _LABEL_FONT_SIZE}, "showarrow": True}
        for (x, y), label, offset in zip(ordered.to_numpy(), labels, offsets, strict=False)
        if offset
    ]
    frame_only = {"showticklabels": False, "showgrid": False, "zeroline": False, "mirror": True}
    features = projection.correlated_features
    x_axis, y_axis = (
        frame_only
        | {"showline": True, "range": limits.tolist()}
        | {"title": _format_axis_title(features.get(low, []), features.get(high, []))}
        for limits, (low, high) in zip(ranges, (("left", "right"), ("down", "up")), strict=True)
    )
    marker_size = 11 if len(points) <= 100 else 7
    return apply_layout(
        go.Figure(list(_build_category_traces(points, categories, marker_size, starred_category))),
        _PROJECTION_HEIGHT,
        annotations=annotations,
        margin=_PROJECTION_MARGINS,
        xaxis=x_axis,
        yaxis=y_axis,
        legend={"y": 1.02},
    )


def compute_label_offsets(
    positions: np.ndarray, labels: Sequence[str], height: int
) -> list[tuple[float, float] | None]:
    """Place labels greedily, in order, so that none overlaps another label or a point.

    `positions` has shape (point_count, 2), as fractions of a plot `height` pixels high. Points
    after the last label are obstacles only. Returns the offset of each label's centre from its
    point, in pixels rightward and upward, or None if no candidate position is free.
    """
    plot_sizes = np.column_stack([_CANDIDATE_WIDTHS, np.full(len(_CANDIDATE_WIDTHS), height)])
    points = positions[:, None, :] * plot_sizes  # (point_count, width_count, 2)
    box_centres, box_radii = points, np.full((len(points), 2), _MARKER_RADIUS)
    offsets: list[tuple[float, float] | None] = []
    for point, label in zip(points, labels, strict=False):
        radii = np.array([_CHARACTER_WIDTH * len(label) + 4, _LINE_HEIGHT]) / 2
        candidates = np.array(
            [np.multiply(signs, radii + gap) for gap in _LABEL_GAPS for signs in _LABEL_DIRECTIONS]
        )
        centres = point + candidates[:, None, :]  # (candidate_count, width_count, 2)
        is_inside = ((centres >= radii) & (centres <= plot_sizes - radii)).all(axis=(1, 2))
        overlaps = (abs(centres[:, None] - box_centres) < (radii + box_radii)[:, None]).all(axis=3)
        free_indices = np.flatnonzero(is_inside & ~overlaps.any(axis=(1, 2)))
        offsets.append(tuple(candidates[free_indices[0]].tolist()) if len(free_indices) else None)
        if len(free_indices):
            box_centres = np.concatenate([box_centres, centres[free_indices[:1]]])
            box_radii = np.vstack([box_radii, radii])
    return offsets


def _build_category_traces(
    points: pd.DataFrame,
    categories: pd.Series,
    marker_size: int,
    starred_category: str = NO_AUTHOR_LABEL,
) -> Iterator[go.Scatter]:
    """Yield a trace for each of the most frequent categories, and one for the remainder."""
    categories = categories[points.index]
    counts = categories[categories != starred_category].value_counts(sort=False).sort_index()
    frequent = counts.nlargest(_MAX_CATEGORIES).index.sort_values().tolist()
    styles = {
        name: (PALETTE[index % (len(PALETTE) - 1)], _SYMBOLS[index % len(_SYMBOLS)], marker_size)
        for index, name in enumerate(frequent)
    }
    remainder = f"({len(counts) - len(frequent):,} others)"
    styles[remainder] = (GREY, "circle-open", marker_size)
    styles[starred_category] = (GREY, "star", marker_size + 5)
    categories = categories.where(categories.isin(styles), remainder)
    for label, (category, (colour, symbol, size)) in zip(
        shorten_labels(styles), styles.items(), strict=True
    ):
        if len(members := points[categories == category]):
            yield go.Scatter(
                x=members["x"],
                y=members["y"],
                name=escape_label(label),
                mode="markers",
                marker={"color": colour, "symbol": symbol, "size": size},
                customdata=[escape_label(name) for name in members.index],
                hovertemplate="%{customdata}<extra></extra>",
                # A legend entry is redundant if the point's label is already its category.
                showlegend=bool((members.index != category).any()),
            )


def _format_axis_title(low_features: list[str], high_features: list[str]) -> str | None:
    if not (low_features or high_features):
        return None
    low, high = (
        "  ".join(shorten_labels(names[:3], 12)) for names in (low_features, high_features)
    )
    return escape_label(f"← {low}   |   {high} →")


def _compute_padded_range(coordinates: pd.Series) -> list[float]:
    """Return axis limits with a margin for labels, which Plotly's autorange does not leave."""
    padding = 0.12 * (coordinates.max() - coordinates.min())
    padding = padding if padding > 1e-6 else 1
    return [coordinates.min() - padding, coordinates.max() + padding]
