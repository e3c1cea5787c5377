"""Charts of attribution and verification: ranked candidates, validation and the Tippett plot."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import plotly.graph_objects as go

from nonstd.evidence.results import Candidate
from nonstd.formatting import format_percent
from nonstd.presentation.charts.style import (
    BLUE,
    GREY,
    HIDE_SMALL_TEXT,
    ORANGE,
    SHORT_LABEL_LENGTH,
    apply_layout,
    build_category_axis,
    compute_bar_chart_height,
    escape_label,
)
lazy from nonstd.tasks.attribution.results import Answer, Validation
lazy from nonstd.tasks.verification.results import ReferenceValidation
lazy from nonstd.tasks.verification.sentences import format_ratio

_MAX_BARS = 8
_LOG10_LR_TICKS = [math.log10(lr) for lr in (1 / 100, 1 / 30, 1 / 10, 1 / 3, 1, 3, 10, 30, 100)]


def plot_answer(answer: Answer) -> go.Figure:
    """Plot the candidates' open-set probabilities, with a bar for an author outside the set."""
    if (impostor_probability := answer.stranger_chance) is None:
        return plot_candidates(answer.candidates)
    bars = []
    for candidate in answer.candidates[: _MAX_BARS - 1]:
        probability = (candidate.probability or 0) * (1 - impostor_probability)
        bars.append(replace(candidate, probability=probability, shown=format_percent(probability)))
    impostor_label = format_percent(impostor_probability)
    bars.append(Candidate("Somebody else", 0, impostor_probability, impostor_label, 0))
    figure = plot_candidates(bars)
    figure.update_traces(hovertext=[*figure.data[0].hovertext[:-1], "None of the candidates"])
    return figure.update_xaxes(title="Chance, if beforehand a stranger was<br>as likely as not")


def plot_candidates(candidates: Sequence[Candidate], highlight_top: bool = True) -> go.Figure:
    """Plot the top candidates' probabilities or scores. `highlight_top` colours the first two."""
    candidates = candidates[:_MAX_BARS]
    has_probabilities = candidates[0].probability is not None
    colours = [BLUE, ORANGE] if highlight_top else []
    bars = go.Bar(
        x=[c.probability if has_probabilities else c.score for c in candidates],
        y=list(range(len(candidates))),
        orientation="h",
        marker_color=[*colours, *[GREY] * len(candidates)][: len(candidates)],
        text=[candidate.shown for candidate in candidates],
        textposition="outside",
        cliponaxis=False,
        hovertext=[f"{escape_label(c.author)}: {c.known_texts:,} known texts" for c in candidates],
        hoverinfo="text",
    )
    score_axis = {"title": "The method's score<br>(not a probability)"}
    probability_axis = {
        "title": "Chance, supposing that one<br>of the candidates is right",
        "range": [0, 1.15],
        "showticklabels": False,
        "showgrid": False,
    }
    authors = [candidate.author for candidate in candidates]
    return apply_layout(
        go.Figure(bars),
        compute_bar_chart_height(len(candidates)) - 10,
        xaxis=probability_axis if has_probabilities else score_axis,
        yaxis=build_category_axis(authors, max_length=SHORT_LABEL_LENGTH)
        | {"autorange": "reversed"},
        margin={"l": 10, "r": 50, "t": 0, "b": 10},
    )


def plot_validation(validations: Sequence[Validation]) -> go.Figure:
    """Plot the outcomes for candidates' and impostors' held-out samples, per sample length."""
    names, counts = [], []
    for trial in validations:
        names.append(f"Candidates, {trial.words:,} words")
        counts.append((trial.named_rightly, trial.named_wrongly, trial.abstention_count))
        if trial.strangers:
            names.append(f"Strangers, {trial.words:,} words")
            counts.append((0, trial.strangers_named, trial.strangers - trial.strangers_named))
    proportions = np.array(counts) / np.sum(counts, axis=1, keepdims=True)
    outcomes = (("The right name", BLUE), ("A wrong name", ORANGE), ("No name", GREY))
    bars = [
        go.Bar(
            x=proportions[:, column],
            y=list(range(len(names))),
            name=name,
            orientation="h",
            marker_color=colour,
            texttemplate="%{x:.0%}",
            textposition="inside",
            textangle=0,
        )
        for column, (name, colour) in enumerate(outcomes)
    ]
    return apply_layout(
        go.Figure(bars),
        compute_bar_chart_height(len(names)) + 20,
        barmode="stack",
        uniformtext=HIDE_SMALL_TEXT,
        legend={"traceorder": "normal"},
        xaxis={"title": "Share of the held-out samples", "tickformat": ".0%", "range": [0, 1]},
        yaxis=build_category_axis(names) | {"autorange": "reversed"},
    )


def plot_tippett(validation: ReferenceValidation, log10_lr: float | None = None) -> go.Figure:
    """Plot the fraction of trials at or above each likelihood ratio, with a line at `log10_lr`.

    A wider gap between the same-author and different-author curves means better discrimination.
    """
    figure = go.Figure()
    curves = (
        ("Same author", validation.same_at_least, BLUE, "solid"),
        ("Different authors", validation.different_at_least, ORANGE, "dash"),
    )
    for name, proportions, colour, dash in curves:
        figure.add_scatter(
            x=validation.thresholds,
            y=proportions,
            name=name,
            mode="lines",
            line={"color": colour, "dash": dash, "width": 3},
            customdata=[format_ratio(threshold) for threshold in validation.thresholds],
            hovertemplate="%{y:.1%} of trials reached %{customdata}",
        )
    figure.add_vline(0, line={"color": GREY, "width": 1})
    if log10_lr is not None:
        figure.add_vline(
            log10_lr,
            line={"color": GREY, "width": 2, "dash": "dot"},
            annotation_text=f"This text: {format_ratio(log10_lr)}",
            annotation_position="top left" if log10_lr > 0 else "bottom right",
        )
    limit = 1.05 * validation.thresholds[-1]
    return apply_layout(
        figure,
        xaxis={
            "title": "Likelihood ratio",
            "range": [-limit, limit],
            "tickvals": _LOG10_LR_TICKS,
            "ticktext": [format_ratio(tick) for tick in _LOG10_LR_TICKS],
            "zeroline": False,
        },
        yaxis={"title": "Trials with this ratio or more", "tickformat": ".0%", "range": [0, 1.03]},
    )
