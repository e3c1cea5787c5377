"""Charts of word frequencies: N, categories, spelling choices, time series and keyness."""

from collections.abc import Iterable, Mapping
from itertools import pairwise

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from nonstd.presentation.charts.style import (
    BLUE,
    GREY,
    HIDE_SMALL_TEXT,
    ORANGE,
    PALETTE,
    SHORT_LABEL_LENGTH,
    apply_layout,
    build_category_axis,
    compute_bar_chart_height,
    escape_label,
    shorten_labels,
)


def ranked_bars(
    names: Iterable[object], values: Iterable[float], title: str, number_format: str = ","
) -> go.Figure:
    """Plot one horizontal bar per name, with the first at the top.

    Parameters
    ----------
    names
        The bars' labels. Long names are truncated on the axis and shown in full on hover.
    values
        One value per name.
    title
        The title of the value axis.
    number_format
        The d3 format of the values, such as ".1%".

    Returns
    -------
    plotly.graph_objects.Figure
        The chart, which `figure_file` renders for print.

    Examples
    --------
    >>> from nonstd.presentation.charts.words import ranked_bars
    >>> ranked_bars(["lol", "u"], [9, 4], "Uses").layout.yaxis.ticktext
    ('lol', 'u')
    """
    labels = list(names)
    bars = go.Bar(
        x=list(values),
        y=list(range(len(labels))),
        orientation="h",
        marker_color=BLUE,
        customdata=[escape_label(label) for label in labels],
        texttemplate=f"%{{x:{number_format}}}",
        textposition="outside",
        cliponaxis=False,
        hovertemplate=f"%{{customdata}}: %{{x:{number_format}}}<extra></extra>",
    )
    return apply_layout(
        go.Figure(bars),
        compute_bar_chart_height(len(labels)),
        xaxis={"title": title},
        yaxis=build_category_axis(labels, max_length=SHORT_LABEL_LENGTH)
        | {"autorange": "reversed"},
        margin={"r": 55},
    )


def plot_n_histogram(n: pd.Series, unit: str) -> go.Figure:
    """Plot a histogram of N, with counts in `unit`. Binning here keeps the payload small."""
    upper_limit = max(float(n.quantile(0.99)), 0.01)
    counts, edges = np.histogram(n.clip(upper=upper_limit), bins=25, range=(0, upper_limit))
    bin_labels = [f"{low:.3f} to {high:.3f}" for low, high in pairwise(edges[:-1])]
    bars = go.Bar(
        x=(edges[:-1] + edges[1:]) / 2,
        y=counts,
        marker_color=BLUE,
        customdata=[*bin_labels, f"{edges[-2]:.3f} and above"],
        hovertemplate=f"N %{{customdata}}: %{{y:,}} {unit}<extra></extra>",
    )
    x_axis = {"title": "N (the last bar includes all above it)"}
    return apply_layout(go.Figure(bars), 300, bargap=0.05, xaxis=x_axis, yaxis={"title": unit})


def plot_category_rates(rates: pd.DataFrame) -> go.Figure:
    """Plot grouped bars from marks per 1,000 words: one row per category, and two columns."""
    rates = rates[rates.any(axis="columns")]
    bars = [
        go.Bar(
            x=rates.iloc[:, index],
            y=list(range(len(rates))),
            name=escape_label(name),
            orientation="h",
            marker_color=(BLUE, ORANGE)[index],
            hovertemplate="%{x:.1f} in 1,000 words<extra></extra>",
        )
        for index, name in enumerate(shorten_labels(rates.columns))
    ]
    return apply_layout(
        go.Figure(bars),
        compute_bar_chart_height(len(rates)) + 6 * len(rates),
        xaxis={"title": "Marks in 1,000 words", "nticks": 4},
        yaxis=build_category_axis(rates.index) | {"autorange": "reversed"},
    )


def plot_spelling_choices(uses: pd.DataFrame) -> go.Figure:
    """Plot stacked proportions from author-by-spelling counts. Column 0 is the standard form."""
    colours = (GREY, *PALETTE[:6])
    if uses.shape[1] > len(colours):
        rare_counts = uses.iloc[:, len(colours) - 1 :].sum(axis="columns")
        uses = uses.iloc[:, : len(colours) - 1].assign(**{"other spellings": rare_counts})
    proportions = uses.div(uses.sum(axis="columns"), axis="index")
    bars = [
        go.Bar(
            x=proportions[spelling],
            y=list(range(len(uses))),
            name=escape_label(spelling),
            orientation="h",
            marker_color=colour,
            text=[
                f"{escape_label(spelling)} ×{count}" if count else "" for count in uses[spelling]
            ],
            textposition="inside",
            textangle=0,
            insidetextanchor="middle",
            hovertemplate="%{text} (%{x:.0%})<extra></extra>",
        )
        for spelling, colour in zip(uses.columns, colours, strict=False)
    ]
    return apply_layout(
        go.Figure(bars),
        compute_bar_chart_height(len(uses)) + 6 * len(uses),
        barmode="stack",
        uniformtext=HIDE_SMALL_TEXT,
        legend={"traceorder": "normal"},
        xaxis={"title": "Share of the author's uses", "tickformat": ".0%"},
        yaxis=build_category_axis(uses.index) | {"autorange": "reversed"},
    )


def plot_rates_over_time(tables_by_name: Mapping[str, pd.DataFrame]) -> go.Figure:
    """Plot one line for each of up to two named tables with `date`, `rate`, `uses` and `words`."""
    lines = [
        go.Scatter(
            x=table["date"].dt.strftime("%Y-%m-%d").tolist(),
            y=table["rate"],
            name=escape_label(name),
            mode="lines+markers",
            line={"color": colour, "dash": dash},
            customdata=table[["uses", "words"]],
            hovertemplate="%{x}: %{customdata[0]:,} in %{customdata[1]:,} words<extra></extra>",
        )
        for name, table, colour, dash in zip(
            shorten_labels(tables_by_name),
            tables_by_name.values(),
            (BLUE, ORANGE),
            ("solid", "dash"),
            strict=False,
        )
    ]
    y_axis = {"title": "Uses in 1,000 words", "rangemode": "tozero"}
    return apply_layout(go.Figure(lines), 320, xaxis={"type": "date"}, yaxis=y_axis)


def plot_keyness(words: pd.DataFrame, target_name: str, reference_name: str) -> go.Figure:
    """Plot log ratios: positive for the target's key words, negative for the reference's."""
    ratios = words["log ratio"].to_numpy()
    target_label, reference_label = shorten_labels([target_name, reference_name])
    bars = [
        go.Bar(
            x=ratios[mask],
            y=np.flatnonzero(mask),
            name=escape_label(f"More in {name}"),
            orientation="h",
            marker_color=colour,
            customdata=words.loc[mask, ["uses", "others' uses"]],
            hovertemplate="%{customdata[0]:,} uses against %{customdata[1]:,}<extra></extra>",
        )
        for name, mask, colour in (
            (target_label, ratios > 0, BLUE),
            (reference_label, ratios < 0, ORANGE),
        )
    ]
    return apply_layout(
        go.Figure(bars),
        compute_bar_chart_height(len(words)) - 6 * len(words),
        barmode="overlay",
        xaxis={"title": "Log ratio (each step doubles)"},
        yaxis=build_category_axis(words["word"], max_length=SHORT_LABEL_LENGTH)
        | {"autorange": "reversed"},
    )
