"""Several methods, cross-validated on the same folds."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from nonstd.analyses.evaluation import format_accuracy
from nonstd.evaluation.metrics import (
    BASELINE_METHOD,
    Evaluation,
    build_summary_table,
    compare_on_answered_texts,
    compute_accuracy_by_class,
    compute_accuracy_gain,
)
from nonstd.evaluation.splitters import CrossValidationDataset
from nonstd.models.registry import METHODS
from nonstd.presentation.charts.evaluation import plot_accuracy, plot_class_accuracy, plot_validity
from nonstd.ui.evaluation.runs import EvaluationSetup, run_evaluations
from nonstd.ui.methods import describe_methods, format_method_title
from nonstd.ui.outputs import show_chart, show_table
from nonstd.ui.widgets import create_persistent_widget, escape_markdown, show_lazy_expander

_MAX_PLOTTED_CLASSES = 16
_COLUMN_TITLES = {
    "low": "from",
    "high": "to",
    "valid_accuracy": "accuracy on valid texts",
    "macro_f1": "macro-F1",
    "baseline": "largest class",
    "calibration_error": "calibration error",
    "only_method_right": "only it is right",
    "only_other_right": "only the other is right",
    "p_value": "p",
    "points": "gain in points",
}
_PERCENT_COLUMNS = (
    "accuracy",
    "low",
    "high",
    "validity",
    "valid_accuracy",
    "baseline",
    "confidence",
    "recall",
    "precision",
)
_COLUMN_FORMATS = dict.fromkeys(_PERCENT_COLUMNS, "percent") | {
    "macro_f1": "%.3f",
    "f1": "%.3f",
    "calibration_error": "%.3f",
    "seconds": "%.1f",
    "points": "%+.1f",
    "p_value": "%.2g",
}


def show_metrics_table(table: pd.DataFrame, name: str, **options: Any) -> object:
    """A table with readable titles and rounded numbers. Its downloads keep full precision."""
    column_config = {
        column: st.column_config.NumberColumn(
            _COLUMN_TITLES.get(column), format=_COLUMN_FORMATS.get(column)
        )
        for column in table.columns
        if column in _COLUMN_FORMATS or column in _COLUMN_TITLES
    }
    return show_table(table, name, column_config=column_config, placeholder="", **options)


def show_comparison(setup: EvaluationSetup, methods: Sequence[str]) -> None:
    results = run_evaluations(setup, methods, partial(_show_results, setup))
    dataset = setup.load_dataset()
    if not results:
        st.write(
            f"Each method will be tested on all {len(dataset):,} texts, a part at a time, after it "
            "has learned from the rest."
        )
    if methods:
        st.caption(describe_methods(methods))
    show_folds(dataset, dataset.notes)
    if not results:
        return
    show_lazy_expander("All figures", "methods", lambda: _show_all_metrics(results))
    if len(results) > 1:
        title = "Gains, and whether they could be chance"
        show_lazy_expander(title, "gains", lambda: _show_gains(results))
    if len(results) > 1 and any(result.validity < 1 for result in results):
        title = "On the texts that every method answered"
        show_lazy_expander(title, "valid", lambda: _show_answered_texts(results))


def show_folds(dataset: CrossValidationDataset, notes: Sequence[str] = ()) -> None:
    split = f"shuffled with seed {dataset.seed}" if dataset.shuffle else "each a stretch of texts"
    sentence = f"Tested in {len(dataset.folds)} parts (folds), {split}."
    st.caption(" ".join(map(escape_markdown, [sentence, *notes])))


def format_accuracy_sentence(result: Evaluation) -> str:
    """The result's sentence as Markdown, with the accuracy in bold."""
    accuracy = escape_markdown(f"{result.accuracy:.1%}")
    return escape_markdown(format_accuracy(result)).replace(accuracy, f"**{accuracy}**", 1)


def _replace_method_names(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(method=table["method"].map(format_method_title))


def _show_results(setup: EvaluationSetup, results: list[Evaluation]) -> None:
    table = _replace_method_names(build_summary_table(results))
    best = max(results, key=lambda result: result.accuracy)
    st.write(format_accuracy_sentence(best))
    # This is rendered again for each new result within one script run, so the keys hold the count.
    count, label = len(table), setup.label.replace("_", " ")
    left, right = st.columns(2, gap="large")
    with left:
        st.markdown("**Accuracy on all texts**")
        show_chart(plot_accuracy(table), f"Accuracy on the {label}", key=f"accuracy_{count}")
        if len(abstaining := table[table["validity"] < 1]):
            st.caption(
                "These methods do not answer every text. The share answered is their validity."
            )
            chart = plot_validity(abstaining)
            show_chart(chart, "Right, wrong and unanswered", key=f"valid_{count}")
    with right:
        accuracies = compute_accuracy_by_class(best)
        subset = f", the {_MAX_PLOTTED_CLASSES} hardest" * (len(accuracies) > _MAX_PLOTTED_CLASSES)
        title = f"Accuracy by {label}{subset}: {METHODS[best.method].title}"
        st.markdown(f"**{escape_markdown(title)}**")
        lowest = accuracies.nsmallest(_MAX_PLOTTED_CLASSES, "accuracy").iloc[::-1]
        show_chart(plot_class_accuracy(lowest), title, key=f"classes_{count}")


def _show_all_metrics(results: list[Evaluation]) -> None:
    table = _replace_method_names(build_summary_table(results)).drop(columns=["texts", "folds"])
    show_metrics_table(table, "accuracy-of-methods", title="How often each method is right")


def _show_gains(results: list[Evaluation]) -> None:
    by_method = {result.method: result for result in results}
    baseline = create_persistent_widget(
        st.selectbox,
        "Gain over",
        key="gain_over",
        default=BASELINE_METHOD if BASELINE_METHOD in by_method else results[-1].method,
        options=list(by_method),
        format_func=format_method_title,
    )
    gains = [
        compute_accuracy_gain(result, by_method[baseline])
        for result in results
        if result.method != baseline
    ]
    table = _replace_method_names(pd.DataFrame(gains)).drop(columns="over")
    table = table.assign(verdict=[gain.verdict for gain in gains])
    show_metrics_table(table.sort_values("points", ascending=False), f"gains-over-{baseline}")
    st.caption(
        "p is from McNemar's exact test, with tied texts counted as one, and is not corrected for "
        "the number of methods. Guo and Qi measure gains over "
        f"“{format_method_title(BASELINE_METHOD)}”."
    )


def _show_answered_texts(results: list[Evaluation]) -> None:
    table = compare_on_answered_texts(results)
    if table.empty:
        st.write("No text was answered by all of these methods.")
        return
    st.write(
        f"All of these methods answered the same {table['texts'].iloc[0]:,} texts. Only there can "
        "one that declines be fairly set beside one that does not."
    )
    table = _replace_method_names(table).sort_values("accuracy", ascending=False)
    show_chart(plot_accuracy(table), "Accuracy on the texts that every method answered")
    show_metrics_table(table, "accuracy-on-answered-texts")
