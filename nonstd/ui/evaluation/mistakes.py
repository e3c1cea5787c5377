"""One method's errors: the confusion matrix, the texts in each cell, and reliability."""

import json
from contextlib import nullcontext
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from nonstd.analyses.evaluation import EVALUATION, EvaluationParameters
from nonstd.case.keys import compute_content_key
from nonstd.corpus.corpus import Corpus
from nonstd.detection.scanner import ScanResult, scan_texts
from nonstd.detection.settings import Settings
from nonstd.evaluation.metrics import Evaluation, compute_accuracy_by_length
from nonstd.models.registry import METHODS
from nonstd.presentation.charts.evaluation import (
    NO_ANSWER_LABEL,
    plot_accuracy_by_length,
    plot_confusion_matrix,
    plot_reliability,
)
from nonstd.presentation.charts.style import ORANGE, SHORT_LABEL_LENGTH, shorten_labels
from nonstd.ui.analysis import bind_exhibits, offer_analysis
from nonstd.ui.evaluation.comparison import format_accuracy_sentence, show_metrics_table
from nonstd.ui.evaluation.runs import EvaluationSetup, run_evaluations
from nonstd.ui.outputs import create_grid_columns, offer_table_download, show_chart
from nonstd.ui.passage import show_marked_text
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.runtime.tasks import compute_cached
from nonstd.ui.widgets import create_persistent_widget, show_lazy_expander

_MAX_PLOTTED_CLASSES = 25
_MAX_OPTIONS = 500
_CELL_KEY, _CLICK_COUNT_KEY = "mistakes_cell", "mistakes_clicks"
_SELECTION_OUTLINE = {"type": "rect", "line": {"color": ORANGE, "width": 3}}

type _Cell = tuple[int, int]  # the row and column of the confusion matrix


def show_mistakes(setup: EvaluationSetup, method: str) -> None:
    def show_sentence(results: list[Evaluation]) -> None:
        st.write(format_accuracy_sentence(results[0]))

    # The demo's learners are not part of the case, so a report cannot hold their evaluation.
    selection = setup.parameters.language_selection
    is_reportable = not (selection and selection.use_demo)
    parameters = EvaluationParameters(method, setup.parameters)
    for result in run_evaluations(setup, [method], show_sentence):
        with bind_exhibits(EVALUATION, parameters) if is_reportable else nullcontext():
            predictions = result.to_frame()
            predictions.insert(0, "id", setup.corpus.ids[result.rows])
            if result.stages:
                _show_cascade_stages(predictions)
            _show_confusion_matrix(setup, result, predictions)
            _show_reliability(result)
            class_metrics = result.compute_class_metrics().reset_index(names="class")
            render = partial(show_metrics_table, class_metrics, f"figures-by-class-{method}")
            show_lazy_expander("Figures for each class", "classes", render)
            render = partial(show_metrics_table, predictions, f"predictions-{method}")
            show_lazy_expander("Every text's prediction", "predictions", render)
            if is_reportable:
                offer_analysis("Add this accuracy to the report")


def show_corpus_text(setup: EvaluationSetup, row: int, key: str) -> None:
    """One of the setup's texts, with its marks highlighted."""
    scan = compute_cached("Scanning", _scan_row, setup.corpus, row, setup.settings)
    show_marked_text(scan.text, scan.marks, key)


def _show_cascade_stages(predictions: pd.DataFrame) -> None:
    stages = predictions.groupby("stage")["right"].agg(["size", "mean"])
    titles = {name: method.title for name, method in METHODS.items()}
    sentences = (
        f"{titles.get(stage, stage)} answered {size:,} texts, {accuracy:.1%} of them rightly."
        for stage, size, accuracy in stages.drop("", errors="ignore").itertuples()
    )
    st.caption(" ".join(sentences))


def _show_confusion_matrix(
    setup: EvaluationSetup, result: Evaluation, predictions: pd.DataFrame
) -> None:
    """The matrix has a last column for abstentions, if there are any."""
    matrix, metrics = result.compute_confusion_matrix(), result.compute_class_metrics()
    class_count = len(matrix)
    if result.validity < 1:
        matrix.insert(class_count, NO_ANSWER_LABEL, metrics["unanswered"], allow_duplicates=True)
    error_counts = (metrics["texts"] * (1 - metrics["recall"])).reset_index(drop=True)
    rows = sorted(error_counts.nlargest(_MAX_PLOTTED_CLASSES).index)
    columns = [*rows, *range(class_count, matrix.shape[1])]

    cells = _list_cells(matrix)
    selected_id = get_workspace().choices.get(_CELL_KEY)
    selected = next((cell for cell in cells if _get_cell_id(matrix, cell) == selected_id), None)
    # The key changes with each click, or a second click on a cell would deselect it.
    click_count = st.session_state.get(_CLICK_COUNT_KEY, 0)
    key = f"confusion_{compute_content_key(setup, result.method, click_count)}"

    def handle_click() -> None:
        st.session_state[_CLICK_COUNT_KEY] = click_count + 1
        for point in st.session_state[key].selection.points:
            cell = rows[round(point["y"])], columns[round(point["x"])]
            get_workspace().choices[_CELL_KEY] = _get_cell_id(matrix, cell)

    left, right = create_grid_columns(len(rows))
    with left:
        chart = plot_confusion_matrix(matrix.iloc[rows, columns], setup.label.replace("_", " "))
        if selected and selected[0] in rows and selected[1] in columns:
            x, y = columns.index(selected[1]), rows.index(selected[0])
            chart.add_shape(x0=x - 0.5, x1=x + 0.5, y0=y - 0.5, y1=y + 0.5, **_SELECTION_OUTLINE)
        title = f"Who is taken for whom by {METHODS[result.method].title}"
        show_chart(chart, title, key=key, on_select=handle_click, selection_mode="points")
        with st.container(horizontal=True, vertical_alignment="center"):
            offer_table_download(
                lambda: matrix.reset_index(names="true", allow_duplicates=True),
                f"confusion-{result.method}",
            )
            note = f" Only the {len(rows)} with most errors are drawn." * (len(rows) < class_count)
            st.caption(f"Click a cell to read its texts.{note}")
    with right:
        _choose_cell(matrix, cells[:_MAX_OPTIONS] + ([selected] if selected else []))
        if selected is None:
            errors = predictions[~predictions["right"] & result.is_answered]
            _show_texts(setup, errors, "Texts that it got wrong")
            return
        row, column = selected
        is_in_column = ~result.is_answered
        if column < class_count:
            is_in_column = predictions["prediction"].eq(matrix.columns[column]) & result.is_answered
        is_in_cell = predictions["label"].eq(matrix.index[row]) & is_in_column
        _show_texts(setup, predictions[is_in_cell], "Texts in this cell")


def _list_cells(matrix: pd.DataFrame) -> list[_Cell]:
    """The nonempty cells: errors first, in descending order of count."""
    counts = matrix.to_numpy()
    cells = [(row, column) for row, column in np.argwhere(counts).tolist()]
    return sorted(cells, key=lambda cell: (cell[0] == cell[1], -counts[cell]))


def _get_cell_id(matrix: pd.DataFrame, cell: _Cell) -> str:
    """Identify a cell by its two classes, so that the id survives a change of their order."""
    row, column = cell
    return json.dumps([matrix.index[row], matrix.columns[column] if column < len(matrix) else None])


def _choose_cell(matrix: pd.DataFrame, cells: list[_Cell]) -> None:
    """A keyboard alternative to clicking a cell."""
    names = shorten_labels(matrix.columns, SHORT_LABEL_LENGTH)
    labels = {"": "All wrong answers"} | {
        _get_cell_id(matrix, cell): f"{names[cell[0]]} → {names[cell[1]]} ({matrix.iat[cell]:,})"
        for cell in cells
    }
    create_persistent_widget(
        st.selectbox,
        "Cell",
        key=_CELL_KEY,
        default="",
        options=list(labels),
        format_func=labels.__getitem__,
        is_view=True,
    )


def _show_texts(setup: EvaluationSetup, predictions: pd.DataFrame, title: str) -> None:
    if predictions.empty:
        st.write("No answer was wrong.")
        return
    listed = predictions.head(_MAX_OPTIONS)
    names = shorten_labels(
        [*listed["label"], *listed["prediction"].fillna(NO_ANSWER_LABEL)], SHORT_LABEL_LENGTH
    )
    labels = {
        text_id: f"{names[index]} → {names[len(listed) + index]}: {text_id}"
        for index, text_id in enumerate(listed["id"])
    }
    selected_id = create_persistent_widget(
        st.selectbox,
        f"{title} ({len(predictions):,})",
        key="mistakes_text",
        default=next(iter(labels)),
        options=list(labels),
        format_func=labels.__getitem__,
        is_view=True,
    )
    row = predictions.index[predictions["id"] == selected_id][0]
    show_corpus_text(setup, int(row), "mistaken_text")


def _show_reliability(result: Evaluation) -> None:
    title = METHODS[result.method].title
    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader("Accuracy by text length")
        length_bins = compute_accuracy_by_length(result)
        st.caption("Whiskers are 95% intervals; no answer counts as wrong.")
        show_chart(plot_accuracy_by_length(length_bins), f"Accuracy by text length of {title}")
        with st.container(horizontal=True):
            offer_table_download(lambda: length_bins, f"accuracy-by-length-{result.method}")
    with right:
        st.subheader("Reliability")
        if result.calibration_error is None:
            st.caption("This method states no chances. The default method does.")
            return
        st.caption(
            "Dots on the line mean honest chances. Stated and found differ by "
            f"{100 * result.calibration_error:.1f} points on average (calibration error)."
        )
        chart = plot_reliability(result.compute_reliability_table())
        show_chart(chart, f"Stated chance against share right for {title}")
        with st.container(horizontal=True):
            offer_table_download(result.compute_reliability_table, f"reliability-{result.method}")


def _scan_row(corpus: Corpus, row: int, settings: Settings) -> ScanResult:
    return scan_texts(corpus.texts.take([row]), settings)[0]
