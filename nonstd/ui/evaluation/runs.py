"""The setup of a cross-validation, and runs that start on request."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from nonstd.analyses.base import StoredAnalysis
from nonstd.analyses.evaluation import (
    EVALUATION,
    DatasetParameters,
    EvaluationParameters,
    LanguageSelection,
)
from nonstd.corpus.corpus import Corpus
from nonstd.detection.settings import Settings
from nonstd.evaluation.metrics import Evaluation
from nonstd.evaluation.splitters import CrossValidationDataset
from nonstd.formatting import format_list, format_quotation
from nonstd.models.registry import DEFAULT_METHOD, METHODS
from nonstd.presentation.glossary import format_definitions
from nonstd.ui.analysis import create_analysis_task, create_fit_task, record_viewing
from nonstd.ui.methods import COMMON_METHODS
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.runtime.tasks import CachedTask
from nonstd.ui.widgets import create_persistent_widget, escape_markdown, require_corpus

_NON_LABEL_COLUMNS = ("id", "author", "text", "origin", "date_as_written")
_NO_COLUMN = "(nothing)"
# A corpus of this size takes about a second, so its evaluation starts without the Run button.
_MAX_AUTOMATIC_CHARACTERS = 100_000


@dataclass(frozen=True)
class EvaluationSetup:
    """Everything that an evaluation depends on, apart from its method."""

    corpus: Corpus  # the dataset's `rows` index this
    parameters: DatasetParameters
    settings: Settings

    @property
    def label(self) -> str:
        return self.parameters.label

    def load_dataset(self) -> CrossValidationDataset:
        """The texts with their folds. If they allow none, the page ends here with the reason."""
        task = create_fit_task(EVALUATION, EvaluationParameters(DEFAULT_METHOD, self.parameters))
        assert task is not None
        return task.require_result()


EvaluationView = Callable[[EvaluationSetup], None]


def list_label_columns() -> list[str]:
    """The loaded columns, other than the author, that could hold a class."""
    return [name for name in get_workspace().known.columns if name not in _NON_LABEL_COLUMNS]


def choose_texts(options_container: Any) -> EvaluationSetup:
    """Choose the label to predict and the folds, with widgets in `options_container`."""
    with options_container:
        labels = ["author", *list_label_columns()]
        label = create_persistent_widget(
            st.selectbox, "Predict", key="evaluate_label", default="author", options=labels
        )
    if label == "author":
        require_corpus(min_author_count=2)
    with options_container:
        return choose_setup("evaluate", get_workspace().material.edited["known"].corpus, label)


def choose_setup(
    key_prefix: str, corpus: Corpus, label: str, selection: LanguageSelection | None = None
) -> EvaluationSetup:
    """The widgets for the folds."""
    split_container = st.container()
    columns = [name for name in corpus.columns if name not in (*_NON_LABEL_COLUMNS, label)]
    group_column = create_persistent_widget(
        st.selectbox,
        "Also hold out",
        key=f"{key_prefix}_held_out",
        default=_NO_COLUMN,
        options=[_NO_COLUMN, *columns],
        help="Such as the topic: each text is then tested on a topic that was never learned.",
    )
    if shuffle := label != "author" or group_column in columns:
        split_container.caption(
            "Whole writers or values are held out, so the folds are always shuffled."
        )
    else:
        shuffle = create_persistent_widget(
            split_container.radio,
            "Hold out",
            key=f"{key_prefix}_shuffle",
            default=False,
            options=[False, True],
            format_func=lambda is_shuffled: "Shuffled texts" if is_shuffled else "Stretches",
            captions=[
                "Runs of texts in their order: shows what later texts will get",
                "As in the papers: flatters wherever neighbours share a subject",
            ],
        )
    fold_count = create_persistent_widget(
        st.number_input,
        "Folds",
        key=f"{key_prefix}_folds",
        default=DatasetParameters.fold_count,
        min_value=2,
        max_value=20,
        help=format_definitions("Fold"),
    )
    seed = create_persistent_widget(
        st.number_input, "Seed", key=f"{key_prefix}_seed", default=0, min_value=0, max_value=9999
    )
    parameters = DatasetParameters(
        label,
        group_column if group_column in columns else None,
        fold_count,
        seed,
        shuffle,
        selection,
    )
    return EvaluationSetup(corpus, parameters, get_workspace().settings)


def show_demo_caution() -> None:
    if get_workspace().case.is_demo:
        st.caption(
            "The demo's texts are model-written. These figures say nothing about real writers."
        )


def filter_runnable_methods(dataset: CrossValidationDataset, methods: Sequence[str]) -> list[str]:
    """The `methods` that accept a dataset of this size. The page says why the others do not."""
    errors = {
        name: METHODS[name].get_size_error(len(dataset), len(dataset.classes)) for name in methods
    }
    if messages := [escape_markdown(error) for error in errors.values() if error]:
        st.warning("  \n".join(messages))
    if not methods:
        st.info("Choose at least one method.")
    return [name for name, error in errors.items() if not error]


def run_evaluations(
    setup: EvaluationSetup, methods: Sequence[str], render: Callable[[list[Evaluation]], object]
) -> list[Evaluation]:
    """Cross-validate the runnable `methods`, and `render` the results as they arrive."""
    material, dataset = get_workspace().material, setup.load_dataset()
    names = filter_runnable_methods(dataset, methods)
    parameters = [EvaluationParameters(name, setup.parameters) for name in names]
    tasks = [
        create_analysis_task(EVALUATION, values, dataset, title=METHODS[values.method].title)
        for values in parameters
    ]
    is_small = sum(map(len, dataset.texts)) <= _MAX_AUTOMATIC_CHARACTERS
    if is_small and set(names) <= set(COMMON_METHODS):
        for task in tasks:
            if not task.was_cancelled:
                task.start()

    def record_and_render(results: list[Evaluation]) -> None:
        selection = setup.parameters.language_selection
        for values, task in zip(parameters, tasks, strict=True):
            if task.result and not (selection and selection.use_demo):
                record_viewing(material, StoredAnalysis(EVALUATION, values, task.key, task.result))
        render(results)

    return run_tasks_on_request(tasks, record_and_render, "Run")


def run_tasks_on_request[Value](
    tasks: list[CachedTask[Value]], render: Callable[[list[Value]], object], button_label: str
) -> list[Value]:
    """Offer a button that starts `tasks`, and `render` all the results after each new one."""
    unstarted = [task for task in tasks if task.job is None]
    button_placeholder = st.empty()
    if unstarted:
        row = button_placeholder.container(horizontal=True, vertical_alignment="center")
        if row.button(button_label, type="primary", icon=":material/play_arrow:"):
            button_placeholder.empty()
            for task in unstarted:
                task.start()
        elif len(unstarted) < len(tasks):
            titles = escape_markdown(format_list(format_quotation(t.title) for t in unstarted))
            row.markdown(f"**{len(unstarted)} of {len(tasks)} not run yet:** {titles}.")
    progress_container, results_placeholder = st.container(), st.empty()
    rendered: list[Value] = []

    def render_results() -> None:
        results = [result for task in tasks if (result := task.result) is not None]
        if len(results) > len(rendered):
            rendered[:] = results
            with results_placeholder.container():
                render(results)

    for task in tasks:
        if (job := task.job) and job.is_running:
            render_results()
        with progress_container:
            task.wait()
    render_results()
    return rendered
