"""The Papers page: each paper's methods, experiments and feature tables, on the loaded texts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from nonstd.evaluation import experiments
from nonstd.evaluation.metrics import BASELINE_METHOD
from nonstd.evaluation.splitters import CrossValidationDataset
from nonstd.features.stylometric import build_feature_table
from nonstd.models.registry import DEFAULT_METHOD, METHODS, STYLE_METHODS
from nonstd.presentation.charts.evaluation import plot_experiment
from nonstd.presentation.report.provenance import (
    DELTA_CITATION,
    GUO_QI_CITATION,
    TOFIGHI_CITATION,
)
from nonstd.ui.evaluation.comparison import show_comparison, show_folds, show_metrics_table
from nonstd.ui.evaluation.mistakes import show_mistakes
from nonstd.ui.evaluation.runs import (
    EvaluationSetup,
    EvaluationView,
    choose_texts,
    filter_runnable_methods,
    run_tasks_on_request,
    show_demo_caution,
)
from nonstd.ui.methods import choose_method, choose_methods
from nonstd.ui.native_language import choose_languages
from nonstd.ui.outputs import offer_table_download, show_chart
from nonstd.ui.runtime.tasks import CachedTask, compute_cached
from nonstd.ui.widgets import create_persistent_widget, escape_markdown

_GUO_QI, _TOFIGHI = "Guo and Qi", "Tofighi et al."
_FEATURE_TABLE_TITLES = {
    "basic-statistics": "18 basic statistics (Guo and Qi)",
    "mark-frequencies": "Frequency of each mark (Guo and Qi)",
    "style-features": "386 style features (Tofighi et al.)",
    "content-phrases": "Frequent phrases (Tofighi et al.)",
}
# The names are part of saved results' cache keys, and they name the charts and the downloads.
_EXPERIMENTS: dict[str, Callable[..., Any]] = {
    "accuracy_by_authors": experiments.sweep_author_count,
    "accuracy_by_k": experiments.sweep_neighbour_count,
    "accuracy_by_class_size": experiments.sweep_class_size,
    "accuracy_by_family": experiments.sweep_feature_families,
}
_PREVIEW_ROW_COUNT = 100
_MAX_EXCEL_CELLS = 1_000_000


@dataclass(frozen=True)
class PaperSection:
    key: str  # part of the keys of its choices
    description: str
    choose_setup: Callable[[DeltaGenerator], EvaluationSetup]  # takes the Options popover
    views: dict[str, EvaluationView]


@dataclass(frozen=True)
class _MethodSelector:
    """Builds one section's views, which share their selection of methods."""

    key: str
    default_methods: Sequence[str]
    method_names: Sequence[str]

    def create_view(self, render: Callable[[EvaluationSetup, list[str]], None]) -> EvaluationView:
        key = f"papers_{self.key}_methods"
        return lambda setup: render(
            setup, choose_methods(key, self.default_methods, self.method_names)
        )

    def show_mistakes(self, setup: EvaluationSetup) -> None:
        key = f"papers_{self.key}_method"
        show_mistakes(setup, choose_method(key, self.method_names, width=400))


def _choose_authorship_setup(options: DeltaGenerator) -> EvaluationSetup:
    setup = choose_texts(options)
    show_demo_caution()
    return setup


def _show_author_count_sweep(setup: EvaluationSetup, methods: Sequence[str]) -> None:
    st.write(
        "How accuracy falls with more candidates. Each point is the mean over groups of that "
        "size, with whiskers from the worst group to the best."
    )
    max_groups = create_persistent_widget(
        st.number_input,
        "Groups of each size, at most",
        key="evaluate_groups",
        default=15,
        min_value=1,
        max_value=500,
        help="All combinations when there are no more than this, else seeded random ones.",
        width=220,
    )
    # Groups are smaller than the corpus, so the experiment checks each method's size limit itself.
    runs = {name: {"methods": [name], "max_groups": max_groups} for name in methods}
    noun = "Authors" if setup.label == "author" else "Classes"
    template = f"Among {{x}} {noun.lower()}, {{series}} is right on **{{accuracy:.1%}}** of texts."
    x_title = f"{noun} to choose from"
    _show_experiment(setup, "accuracy_by_authors", runs, x_title, template, at_max_x=True)


def _show_neighbour_count_sweep(setup: EvaluationSetup) -> None:
    st.write("How many of the nearest known texts should vote? The usual number is 5.")
    runs = {name: {} for name in filter_runnable_methods(setup.load_dataset(), ["knn-bayes"])}
    template = "K = {x} does best: it is right on **{accuracy:.1%}** of all texts."
    _show_experiment(setup, "accuracy_by_k", runs, "K", template, transform=_add_answered_series)


def _show_class_size_sweep(setup: EvaluationSetup, methods: Sequence[str]) -> None:
    st.write("Would more texts help? This is figure 1 of Tofighi et al., with 95% intervals.")
    runs = {name: {"methods": [name]} for name in methods}
    template = "The best is {series} with up to {x} texts a language, right on **{accuracy:.1%}**."
    _show_experiment(setup, "accuracy_by_class_size", runs, "Texts a language, at most", template)


def _show_feature_family_sweep(setup: EvaluationSetup) -> None:
    st.write(
        "Which features do the work? Each family alone, and added to those on its left: figure 2 "
        "of Tofighi et al., with 95% intervals."
    )
    method = choose_method("family_method", STYLE_METHODS, width=300)
    methods = filter_runnable_methods(setup.load_dataset(), [method])
    runs = {name: {"method": name} for name in methods}
    template = "The best is the {x} family, {series}: it is right on **{accuracy:.1%}** of texts."
    _show_experiment(
        setup, "accuracy_by_family", runs, "Family of features", template, as_bars=True
    )


def _show_feature_table(setup: EvaluationSetup, paper: str = "") -> None:
    table_names = [name for name, title in _FEATURE_TABLE_TITLES.items() if paper in title]
    name = create_persistent_widget(
        st.selectbox,
        "Table",
        key="feature_table",
        default=table_names[0],
        options=table_names,
        format_func=_FEATURE_TABLE_TITLES.__getitem__,
        width=400,
    )
    table = compute_cached(
        "Measuring", build_feature_table, setup.corpus, name, setup.label, setup.settings
    )
    st.dataframe(table.head(_PREVIEW_ROW_COUNT), hide_index=True, placeholder="")
    with st.container(horizontal=True, vertical_alignment="center"):
        offer_table_download(lambda: table, name, table.size <= _MAX_EXCEL_CELLS)
        st.caption(f"{len(table):,} rows and {table.shape[1]:,} columns. Downloads have all.")
    if name == "content-phrases":
        st.caption("These come from all the texts. The methods choose theirs within each fold.")


def _show_experiment(
    setup: EvaluationSetup,
    experiment: str,
    runs: dict[str, dict[str, Any]],
    x_title: str,
    template: str,
    at_max_x: bool = False,
    as_bars: bool = False,
    transform: Callable[[pd.DataFrame], pd.DataFrame] = lambda points: points,
) -> None:
    """Run an experiment on request, and plot its points as they arrive.

    `runs` maps each method to the experiment's keyword arguments. `template` is formatted with the
    most accurate point; with `at_max_x`, only the points at the largest x are considered.
    `transform` is applied to the points before plotting.
    """
    dataset = setup.load_dataset()
    tasks = [
        CachedTask(
            METHODS[method].title,
            _run_experiment,
            setup,
            experiment,
            arguments,
            saved_as="experiment",
            dependencies={"dataset": dataset},
        )
        for method, arguments in runs.items()
    ]

    def render_points(tables: list[pd.DataFrame]) -> None:
        points = pd.concat(tables, ignore_index=True)
        points["series"] = [
            METHODS[name].title if name in METHODS else name for name in points["series"]
        ]
        candidates = points[points["x"] == points["x"].max()] if at_max_x else points
        st.write(template.format_map(dict(candidates.iloc[candidates["accuracy"].argmax()])))
        chart = plot_experiment(transform(points), x_title, as_bars)
        title = experiment.replace("_", " ").capitalize()
        show_chart(chart, title, key=f"{experiment}_{len(tables)}")

    if tables := run_tasks_on_request(tasks, render_points, "Run the experiment"):
        with st.expander("All figures"):
            table = pd.concat(tables).rename(columns={"x": x_title.lower()})
            show_metrics_table(table, experiment.replace("_", "-"))
    show_folds(dataset)


def _run_experiment(
    setup: EvaluationSetup,
    experiment: str,
    arguments: dict[str, Any],
    dataset: CrossValidationDataset,
) -> pd.DataFrame:
    return pd.DataFrame(_EXPERIMENTS[experiment](dataset, settings=setup.settings, **arguments))


def _add_answered_series(points: pd.DataFrame) -> pd.DataFrame:
    """Add a series for the accuracy on the texts on which the classifier did not abstain."""
    answered = points[["x"]].assign(
        series="of the texts answered", accuracy=points["valid_accuracy"]
    )
    return pd.concat([points.assign(series="of all texts"), answered])


_GUO_QI_METHODS = [
    name for name in METHODS if name not in (DEFAULT_METHOD, "delta", *STYLE_METHODS)
]
_guo_qi = _MethodSelector(
    "guo_qi",
    ["knn-bayes", "unification", BASELINE_METHOD, "cascade"],
    [*_GUO_QI_METHODS, DEFAULT_METHOD],
)
_tofighi = _MethodSelector("tofighi", STYLE_METHODS, [*STYLE_METHODS, DEFAULT_METHOD])
_all_methods = _MethodSelector(
    "all", [DEFAULT_METHOD, "delta", "cascade", STYLE_METHODS[0]], list(METHODS)
)

PAPER_SECTIONS = {
    _GUO_QI: PaperSection(
        _guo_qi.key,
        "Who wrote it, from non-standard words and 18 basic statistics. "
        + escape_markdown(GUO_QI_CITATION),
        _choose_authorship_setup,
        {
            "Their methods compared": _guo_qi.create_view(show_comparison),
            "One method's mistakes": _guo_qi.show_mistakes,
            "Number of authors": _guo_qi.create_view(_show_author_count_sweep),
            "Neighbours (K)": _show_neighbour_count_sweep,
            "Feature tables": partial(_show_feature_table, paper=_GUO_QI),
        },
    ),
    _TOFIGHI: PaperSection(
        _tofighi.key,
        "The writer's first language, from 386 style features. "
        + escape_markdown(TOFIGHI_CITATION),
        choose_languages,
        {
            "Their methods compared": _tofighi.create_view(show_comparison),
            "One method's mistakes": _tofighi.show_mistakes,
            "Amount of text": _tofighi.create_view(_show_class_size_sweep),
            "Feature families": _show_feature_family_sweep,
            "Feature tables": partial(_show_feature_table, paper=_TOFIGHI),
        },
    ),
    "Evert et al., and all methods": PaperSection(
        _all_methods.key,
        "Any methods side by side, with Cosine Delta as the standard one. "
        + escape_markdown(DELTA_CITATION),
        _choose_authorship_setup,
        {
            "Methods compared": _all_methods.create_view(show_comparison),
            "One method's mistakes": _all_methods.show_mistakes,
            "Number of authors": _all_methods.create_view(_show_author_count_sweep),
            "Feature tables": _show_feature_table,
        },
    ),
}
