"""The Native language page: its training texts, the ranking for a text, and the markers."""

from contextlib import nullcontext
from functools import cache
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import streamlit as st

from nonstd.analyses.evaluation import (
    EVALUATION,
    EvaluationParameters,
    LanguageSelection,
    select_labelled_texts,
    select_source_corpus,
)
from nonstd.analyses.native_language import NATIVE_LANGUAGE, NativeLanguageParameters
from nonstd.corpus.corpus import LANGUAGE_COLUMN, Corpus
from nonstd.evaluation.markers import find_class_markers
from nonstd.evaluation.splitters import CrossValidationDataset
from nonstd.models.registry import DEFAULT_METHOD, STYLE_METHODS
from nonstd.presentation.charts.attribution import plot_candidates
from nonstd.presentation.charts.evaluation import plot_class_markers
from nonstd.presentation.result_tables import format_marker_table
from nonstd.reading.file_discovery import load_sources
from nonstd.ui.analysis import (
    bind_exhibits,
    compute_analysis,
    create_analysis_task,
    offer_analysis,
    view_analysis,
)
from nonstd.ui.evaluation.mistakes import show_corpus_text
from nonstd.ui.evaluation.runs import (
    EvaluationSetup,
    choose_setup,
    filter_runnable_methods,
    list_label_columns,
)
from nonstd.ui.evidence import show_evidence
from nonstd.ui.examples import open_example
from nonstd.ui.outputs import show_chart, show_table
from nonstd.ui.questioned_texts import choose_text, pop_added_text_id, show_text_input
from nonstd.ui.runtime.sessions import get_tab_state, get_workspace
from nonstd.ui.runtime.tasks import compute_cached
from nonstd.ui.widgets import (
    create_persistent_widget,
    escape_markdown,
    get_page_path,
    show_lazy_expander,
)

LANGUAGE_METHODS = (DEFAULT_METHOD, STYLE_METHODS[0])

_COLUMN_KEY, _TEXT_KEY = "language_column", "language_text_id"
_MAX_LISTED_LANGUAGES = 16


def choose_languages(options_container: Any) -> EvaluationSetup:
    """Render the options in `options_container`, and on the page what the figures can mean."""
    is_demo = get_workspace().case.is_demo
    column = LANGUAGE_COLUMN if is_demo else _get_language_column() or _stop_without_languages()
    if not is_demo:
        _choose_column(options_container)
    available = _list_languages(_select_texts(LanguageSelection(column, use_demo=is_demo)))
    languages = create_persistent_widget(
        options_container.multiselect,
        "Languages",
        key="language_choice",
        default=[],
        options=available,
        placeholder=f"All {len(available):,}",
    )
    selection = LanguageSelection(column, tuple(sorted(languages)), is_demo)
    corpus = _select_texts(selection)
    with options_container:
        setup = choose_setup("language", corpus, LANGUAGE_COLUMN, selection)
    if _is_fiction() and not get_tab_state().example_name:
        st.info(
            "**These texts are a model-written illustration**, and say nothing about real writers. "
            f"For your own, add a table with a “{escape_markdown(LANGUAGE_COLUMN)}” column on the "
            "Texts page."
        )
    learned = _list_languages(corpus)
    listing = escape_markdown(", ".join(learned)) or "none"
    if len(learned) > _MAX_LISTED_LANGUAGES:
        listing = f"{len(learned):,} of them"
    st.caption(
        f"This chooses only among the languages it has learned (**{listing}**), even when the "
        "writer's is none of them. A first language is not a nationality."
    )
    return setup


def show_prediction(setup: EvaluationSetup, method: str) -> None:
    if not filter_runnable_methods(setup.load_dataset(), [method]):
        return
    is_fiction = _is_fiction()
    question = _choose_demo_text(setup) if is_fiction else _choose_questioned_text()
    if question is None:
        return
    parameters = NativeLanguageParameters(question.ids[0], method, setup.parameters, is_fiction)
    # A model of invented learners is an illustration, which the report neither holds nor lists.
    if is_fiction:
        answer = compute_analysis(NATIVE_LANGUAGE, parameters, is_saved=False).result
    else:
        answer = view_analysis(NATIVE_LANGUAGE, parameters)
    with nullcontext() if is_fiction else bind_exhibits(NATIVE_LANGUAGE, parameters):
        answer_column, chart_column = st.columns(2, gap="medium")
        with answer_column.container(border=True):
            st.subheader(escape_markdown(answer.headline), anchor=False)
            st.write(escape_markdown(answer.sentence))
            for warning in answer.warnings:
                st.markdown(f":orange-badge[:material/warning: Note] {escape_markdown(warning)}")
            _show_stated_language(question, is_fiction)
            _show_accuracy(EvaluationParameters(method, setup.parameters))
            if not is_fiction:
                offer_analysis()
        if answer.ranking:
            with chart_column:
                chart = plot_candidates(answer.ranking, answer.language is not None)
                show_chart(chart, f"First languages for {question.ids[0]}, likeliest first")
        if answer.evidence:
            st.subheader("Evidence")
            show_evidence(question.texts[0], answer.evidence, "language_evidence")


def show_markers(setup: EvaluationSetup) -> None:
    dataset = setup.load_dataset()
    table = compute_cached(
        "Finding markers", _find_markers, setup, dependencies={"dataset": dataset}
    )
    names = dataset.classes.tolist()
    language = create_persistent_widget(
        st.selectbox, "Language", key="language_marked", default=names[0], options=names, width=300
    )
    markers = table[table["label"] == language]
    if markers.empty:
        st.info("No feature sets this language apart. Add texts by more writers.")
        return
    left, right = st.columns([3, 2], gap="medium")
    with left:
        show_chart(plot_class_markers(markers), f"What marks {language} as a first language")
    with right:
        features = markers["feature"].tolist()
        feature = create_persistent_widget(
            st.selectbox, "Marker", key="language_marker", default=features[0], options=features
        )
        marker = markers.iloc[features.index(feature)]
        st.write(
            f"Writers with {escape_markdown(language)}: **{escape_markdown(marker['here'])}**. "
            f"The others: {escape_markdown(marker['elsewhere'])}."
        )
        st.caption(f"The clearest example, {escape_markdown(setup.corpus.ids[marker['row']])}:")
        show_corpus_text(setup, int(marker["row"]), "marker_text")
    topic_note = "Without a topic column, a phrase may still come from a prompt."
    if column := _get_topic_column(setup):
        topic_note = f"Each text is set against others with the same “{escape_markdown(column)}”."
    st.caption(
        f"Each writer counts once, and names and content words are left out. {topic_note} Among "
        "so many features some differ by chance."
    )
    show_lazy_expander("All languages' markers", "markers", lambda: _show_all_markers(setup, table))


def _get_language_column() -> str | None:
    columns, selected = _list_columns(), get_workspace().choices.get(_COLUMN_KEY)
    return next((name for name in (selected, LANGUAGE_COLUMN) if name in columns), None)


def _list_columns() -> list[str]:
    return [*list_label_columns(), "author"]


def _choose_column(container: Any, **options: Any) -> None:
    create_persistent_widget(
        container.selectbox,
        "Column with the first language",
        key=_COLUMN_KEY,
        default=_get_language_column(),
        options=_list_columns(),
        help="Choose author if your folders are named after languages.",
        **options,
    )


def _stop_without_languages() -> NoReturn:
    st.info(
        "This needs English texts by people whose first languages you know, ten or more writers "
        f"for each. Add a table with a “{escape_markdown(LANGUAGE_COLUMN)}” column, or one folder "
        "for each language."
    )
    if get_workspace().material.load_results:
        _choose_column(st, width=400)
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("See an example", type="primary"):
            open_example("language")
        st.page_link(get_page_path("texts"), label="Add texts", icon=":material/upload_file:")
    st.stop()


def _select_texts(selection: LanguageSelection) -> Corpus:
    source = select_source_corpus(get_workspace().material, selection)
    return compute_cached("Choosing texts", select_labelled_texts, source, selection)


def _list_languages(corpus: Corpus) -> list[str]:
    return sorted(pd.Series(corpus.column(LANGUAGE_COLUMN)).dropna().unique())


def _is_fiction() -> bool:
    """Whether the languages are learned from the demo's invented writers."""
    case = get_workspace().case
    return case.is_demo or any(source.sha256 in _load_demo_digests() for source in case.known)


@cache
def _load_demo_digests() -> set[str]:
    return {source.sha256 for source in load_sources("demo-languages")}


def _choose_demo_text(setup: EvaluationSetup) -> Corpus:
    """A model of invented learners would give a confident, meaningless answer for a real writer."""
    text_id = choose_text(setup.corpus, "One of the demo's texts", "language_demo_text")
    st.caption("The demo's model answers only about the demo's texts, not about real writers'.")
    return setup.corpus.take(setup.corpus.ids == text_id)


def _choose_questioned_text() -> Corpus | None:
    """One of the questioned texts, other than the labelled ones that the method is trained on."""
    workspace, column = get_workspace(), _get_language_column()
    texts, unsigned = workspace.questioned, workspace.material.unsigned
    if column and column in unsigned.columns:
        # The known files' unsigned rows come first among the questioned texts.
        is_labelled = np.zeros(len(texts), bool)
        is_labelled[: len(unsigned)] = pd.notna(unsigned.column(column))
        texts = texts.take(~is_labelled)

    def show_input() -> None:
        show_text_input("language", "Paste a text in English", "Rank the languages")

    if not len(texts):
        show_input()
        return None
    if added_id := pop_added_text_id("language", texts):
        workspace.choices[_TEXT_KEY] = added_id
    with st.container(horizontal=True, vertical_alignment="bottom"):
        text_id = choose_text(texts, "Questioned text", _TEXT_KEY)
        with st.popover("Add a text", icon=":material/add:", key=f"language_add_{len(texts)}"):
            show_input()
    return texts.take(texts.ids == text_id)


def _show_stated_language(question: Corpus, is_fiction: bool) -> None:
    column = LANGUAGE_COLUMN if is_fiction else _get_language_column()
    if column and column in question.columns and (language := question.column(column)[0]):
        st.caption(
            f"It was written to imitate {escape_markdown(language)}."
            if is_fiction
            else f"Its file gives the language as {escape_markdown(language)}. That was not used."
        )


def _show_accuracy(parameters: EvaluationParameters) -> None:
    if result := create_analysis_task(EVALUATION, parameters).result:
        st.caption(
            f"On known texts that it had not learned, it was right on {result.accuracy:.0%}."
        )
    else:
        st.caption("Before you rely on this, see “How often it is right”.")


def _show_all_markers(setup: EvaluationSetup, table: pd.DataFrame) -> None:
    displayed = {
        "language": table["label"],
        "marker": table["feature"],
        "these writers": table["here"],
        "the others": table["elsewhere"],
        "size of the difference (Cohen's d)": table["effect"].round(2),
        "example": setup.corpus.ids[table["row"].to_numpy(dtype=int)],
    }
    show_table(pd.DataFrame(displayed), "language-markers", "What marks each first language")


def _find_markers(setup: EvaluationSetup, dataset: CrossValidationDataset) -> pd.DataFrame:
    topics = setup.corpus.column(column) if (column := _get_topic_column(setup)) else None
    return format_marker_table(find_class_markers(dataset, settings=setup.settings, topics=topics))


def _get_topic_column(setup: EvaluationSetup) -> str | None:
    columns = (name for name in setup.corpus.columns if name.lower() in ("topic", "prompt", "task"))
    return setup.parameters.group_column or next(columns, None)
