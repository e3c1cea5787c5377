"""Charts of cross-validation results: accuracy, confusion, calibration and experiments."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from nonstd.presentation.charts.style import (
    BLUE,
    GREY,
    HEATMAP_COLOUR_SCALE,
    HIDE_SMALL_TEXT,
    LABELLED_BAR_WIDTH,
    ORANGE,
    PALETTE,
    SHORT_LABEL_LENGTH,
    apply_layout,
    build_category_axis,
    build_cell_overlays,
    build_labelled_bars_layout,
    escape_label,
)

NO_ANSWER_LABEL = "(no answer)"

_PERCENT_AXIS = {"tickformat": ".0%", "range": [0, 1.02], "ticklabeloverflow": "allow"}
_MAX_ANNOTATED_CLASSES = 16
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x", "star")


def plot_accuracy(table: pd.DataFrame) -> go.Figure:
    """Plot accuracy per method with its 95% interval, and the `baseline` column if present."""
    notes = [f"{accuracy:.1%}" for accuracy in table["accuracy"]]
    traces = [
        go.Bar(
            x=table["accuracy"],
            y=list(range(len(table))),
            orientation="h",
            width=LABELLED_BAR_WIDTH,
            error_x=_build_error_bars(table),
            customdata=table[["low", "high"]],
            hovertemplate="%{x:.1%} (%{customdata[0]:.1%} to %{customdata[1]:.1%})<extra></extra>",
            showlegend=False,
        )
    ]
    if "baseline" in table:
        # One segment per bar, since a continuous line would cross the labels. None is a gap.
        offsets = (-0.5 * LABELLED_BAR_WIDTH, 0.8 * LABELLED_BAR_WIDTH, None)
        positions = [offset and row + offset for row in range(len(table)) for offset in offsets]
        baseline = go.Scatter(
            x=[table["baseline"].iloc[0]] * len(positions),
            y=positions,
            mode="lines",
            name="always guessing the commonest",
            line={"color": ORANGE, "width": 3},
            hovertemplate="%{x:.1%}",
        )
        traces.append(baseline)
    return apply_layout(
        go.Figure(traces),
        xaxis=_PERCENT_AXIS | {"title": "Share right, with its 95% interval"},
        showlegend="baseline" in table,
        **build_labelled_bars_layout(table["method"], notes),
    )


def plot_class_accuracy(table: pd.DataFrame) -> go.Figure:
    """Plot accuracy per `class` with its 95% interval."""
    return plot_accuracy(table.assign(method=table["class"]))


def plot_validity(table: pd.DataFrame) -> go.Figure:
    """Plot each method's correct, incorrect and unanswered proportions as a stacked bar."""
    outcomes = (
        ("right", table["accuracy"], BLUE),
        ("wrong", table["validity"] - table["accuracy"], ORANGE),
        ("no answer", 1 - table["validity"], GREY),
    )
    bars = [
        go.Bar(
            x=proportions,
            y=list(range(len(table))),
            name=name,
            orientation="h",
            width=LABELLED_BAR_WIDTH,
            marker_color=colour,
            texttemplate="%{x:.0%}",
            textposition="inside",
            textangle=0,
            textfont_size=13,
            hovertemplate="%{x:.1%}",
        )
        for name, proportions, colour in outcomes
    ]
    return apply_layout(
        go.Figure(bars),
        barmode="stack",
        uniformtext=HIDE_SMALL_TEXT,
        legend={"traceorder": "normal"},
        xaxis=_PERCENT_AXIS | {"title": "Share of all texts"},
        **build_labelled_bars_layout(table["method"]),
    )


def plot_confusion_matrix(counts: pd.DataFrame, label: str) -> go.Figure:
    """Plot counts, coloured by row-normalized value so that small classes remain visible."""
    proportions = counts.div(counts.sum(axis=1), axis=0).fillna(0)
    heatmap = go.Heatmap(
        z=proportions,
        zmin=0,
        zmax=1,
        colorscale=HEATMAP_COLOUR_SCALE,
        showscale=False,
        xgap=2,
        ygap=2,
        hoverinfo="skip",
    )
    labels = {
        (row, column): (
            str(counts.iat[row, column]),
            f"{escape_label(counts.index[row])}<br>"
            f"taken for {escape_label(counts.columns[column])}: ",
        )
        for row, column in np.argwhere(counts.to_numpy()).tolist()
    }
    points = build_cell_overlays(
        proportions.to_numpy(), labels, len(counts) <= _MAX_ANNOTATED_CLASSES
    )
    return apply_layout(
        go.Figure([heatmap, *points]),
        min(190 + 34 * len(counts), 720),
        xaxis=build_category_axis(counts.columns, "Taken for", SHORT_LABEL_LENGTH)
        | {"range": [-0.5, counts.shape[1] - 0.5]},
        yaxis=build_category_axis(counts.index, f"True {escape_label(label)}", SHORT_LABEL_LENGTH)
        | {"range": [len(counts) - 0.5, -0.5]},
        hovermode="closest",
        hoverdistance=-1,
        showlegend=False,
    )


def plot_reliability(bins: pd.DataFrame) -> go.Figure:
    """Plot a reliability diagram. Marker size increases with the number of texts in the bin."""
    ideal = go.Scatter(
        x=[0, 1], y=[0, 1], mode="lines", line={"color": GREY, "dash": "dash"}, name="as stated"
    )
    observed = go.Scatter(
        x=bins["confidence"],
        y=bins["accuracy"],
        mode="markers",
        name="found",
        marker={"color": BLUE, "size": 6 + 22 * np.sqrt(bins["texts"] / bins["texts"].max())},
        customdata=bins["texts"],
        hovertemplate="stated %{x:.0%}, right %{y:.0%} (%{customdata:,} texts)<extra></extra>",
        cliponaxis=False,
    )
    return apply_layout(
        go.Figure([ideal, observed]),
        xaxis=_PERCENT_AXIS | {"title": "Probability stated for the answer"},
        yaxis=_PERCENT_AXIS | {"title": "Share right"},
    )


def plot_accuracy_by_length(bins: pd.DataFrame) -> go.Figure:
    """Plot accuracy per bin of word counts with its 95% interval."""
    bars = go.Bar(
        y=bins["accuracy"],
        error_y=_build_error_bars(bins),
        customdata=bins["texts"],
        hovertemplate="%{y:.1%} of %{customdata:,} texts<extra></extra>",
    )
    return apply_layout(
        go.Figure(bars),
        xaxis=build_category_axis(bins["words"], "Words in the text"),
        yaxis=_PERCENT_AXIS | {"title": "Share right"},
    )


def plot_experiment(points: pd.DataFrame, x_title: str, as_bars: bool = False) -> go.Figure:
    """Plot accuracy against `x`, with one line or one set of bars per `series`."""
    figure = go.Figure()
    for index, (name, rows) in enumerate(points.groupby("series", sort=False)):
        properties = {
            "x": rows["x"],
            "y": rows["accuracy"],
            "name": name,
            "error_y": _build_error_bars(rows) if rows["low"].notna().any() else None,
            "hovertemplate": "%{x}: %{y:.1%}",
        }
        if as_bars:
            figure.add_bar(
                **properties, marker_pattern={"shape": "/" * index, "fillmode": "overlay"}
            )
        else:
            marker = {"symbol": _SYMBOLS[index % len(_SYMBOLS)], "size": 9}
            figure.add_scatter(**properties, mode="lines+markers", marker=marker)
            figure.data[-1].error_y.color = PALETTE[index % len(PALETTE)]
    return apply_layout(
        figure,
        380,
        showlegend=True,
        xaxis={"title": x_title, "tickvals": points["x"].unique()},
        yaxis=_PERCENT_AXIS | {"title": "Share right"},
    )


def plot_class_markers(markers: pd.DataFrame) -> go.Figure:
    """Plot the effect size (Cohen's d) of each feature in a table from `format_marker_table`."""
    bars = go.Bar(
        x=markers["effect"],
        y=list(range(len(markers))),
        orientation="h",
        width=LABELLED_BAR_WIDTH,
        marker_color=np.where(markers["effect"] > 0, BLUE, ORANGE),
        customdata=markers[["here", "elsewhere"]],
        hovertemplate="%{customdata[0]}, against %{customdata[1]}<extra></extra>",
    )
    return apply_layout(
        go.Figure(bars),
        xaxis={"title": "← less than the others · more →<br>(Cohen's d)", "zeroline": False},
        **build_labelled_bars_layout(
            markers["feature"], np.where(markers["effect"] > 0, "more", "less")
        ),
    )


def _build_error_bars(table: pd.DataFrame) -> dict[str, object]:
    return {
        "array": table["high"] - table["accuracy"],
        "arrayminus": table["accuracy"] - table["low"],
        "color": GREY,
        "thickness": 1.5,
    }
