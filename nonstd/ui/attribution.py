"""The Attribute page's view "Who wrote it?": the answer, its evidence and its checks."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from nonstd.analyses import subjects
from nonstd.analyses.attribution import ATTRIBUTION, AttributionParameters
from nonstd.analyses.base import split_questions
from nonstd.corpus.batch import Batch
from nonstd.corpus.corpus import Corpus
from nonstd.detection.scanner import scan_texts
from nonstd.formatting import format_count
from nonstd.models.registry import DEFAULT_METHOD, METHODS
from nonstd.presentation.charts.attribution import plot_answer
from nonstd.presentation.result_tables import build_answers_table
from nonstd.tasks.attribution.results import Answer, CheckStatus, Examination, Outcome
from nonstd.ui.analysis import (
    bind_exhibits,
    create_analysis_task,
    create_fit_task,
    offer_analysis,
    view_analysis,
)
from nonstd.ui.evidence import show_evidence
from nonstd.ui.methods import choose_method
from nonstd.ui.outputs import show_chart, show_table
from nonstd.ui.passage import show_marked_text
from nonstd.ui.questioned_texts import OTHER_GENRE_KEY, choose_question, get_other_genre_ids
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.widgets import (
    create_bound_widget,
    create_persistent_widget,
    escape_markdown,
    get_page_path,
    require_corpus,
    show_lazy_expander,
)

_METHOD_KEY, _RIVAL_KEY = "attribute_method", "attribute_rival"
_MAX_PREFIT_TEXTS, _MAX_PREFIT_CHARACTERS = 2_000, 2_000_000
_STATUS_BADGES = {
    CheckStatus.FAILED: ":red-badge[:material/block: Failed]",
    CheckStatus.CAUTION: ":orange-badge[:material/warning: Caution]",
    CheckStatus.PASSED: ":blue-badge[:material/check: Passed]",
    CheckStatus.LEFT_OUT: ":gray-badge[:material/remove: Left out]",
}


def show_attribution() -> None:
    known = require_corpus(min_author_count=2)
    question = choose_question(lambda: choose_method(_METHOD_KEY))
    if question is None:
        _prefit_classifier(known)
        return
    parameters = _build_parameters(question, pooled=True)
    with bind_exhibits(ATTRIBUTION, parameters):
        _show_examination(question, parameters)
    questioned = get_workspace().questioned
    if len(questioned) > 1:
        title = f"Answers for all {len(questioned):,} questioned texts"
        show_lazy_expander(title, "attribute_answers", lambda: _show_all_answers(questioned))


def _build_parameters(texts: Corpus, pooled: bool) -> AttributionParameters:
    workspace = get_workspace()
    method, rival_id = (workspace.choices.get(key, "") for key in (_METHOD_KEY, _RIVAL_KEY))
    has_rival = workspace.case.edits.get_author_name(rival_id) in workspace.known.author_names
    return AttributionParameters(
        split_questions(texts, pooled),
        method if method in METHODS else DEFAULT_METHOD,
        rival_id if has_rival else "",
        get_other_genre_ids(texts),
    )


def _prefit_classifier(known: Corpus) -> None:
    """Fit on a small corpus while the analyst is still pasting the questioned text."""
    if len(known) <= _MAX_PREFIT_TEXTS and sum(map(len, known.texts)) <= _MAX_PREFIT_CHARACTERS:
        workspace = get_workspace()
        if task := create_fit_task(ATTRIBUTION, _build_parameters(workspace.questioned, False)):
            task.start(workspace.view_executor)


def _show_examination(question: Corpus, parameters: AttributionParameters) -> None:
    """Render the answer and its evidence first, since the full account of the checks is slower."""
    is_complete = create_analysis_task(ATTRIBUTION, parameters).result is not None
    first_parameters = parameters if is_complete else replace(parameters, detail="evidence")
    [examination] = view_analysis(ATTRIBUTION, first_parameters, is_saved=is_complete)
    answer = examination.answer
    answer_column, chart_column = st.columns(2) if answer.is_named else (st.container(), None)
    with answer_column.container(border=True):
        _show_answer(answer, question)
        warning_container = st.container()
        pooled = f" in {len(question):,} texts" if len(question) > 1 else ""
        method = "" if answer.method == DEFAULT_METHOD else f" · {METHODS[answer.method].title}"
        st.caption(f"{format_count(answer.words, 'word')}{pooled}{method}")
        offer_analysis()
    if chart_column:
        with chart_column:
            subject = question.ids[0] if len(question) == 1 else "the pooled texts"
            show_chart(plot_answer(answer), f"The candidates for {subject}")
    _show_evidence(examination)
    if not answer.candidates:
        return
    st.subheader("Checks", anchor="checks")
    [examination] = view_analysis(ATTRIBUTION, parameters)
    # A warning stands beside the answer, for those who read nothing else.
    for check in examination.checks:
        if check.warning:
            badge, warning = _STATUS_BADGES[check.status], escape_markdown(check.warning)
            warning_container.markdown(f"{badge} {warning} [See the check](#checks)")
    _show_checks(examination, question)
    _show_candidates(answer)


def _show_answer(answer: Answer, question: Corpus) -> None:
    st.subheader(escape_markdown(answer.headline), anchor=False)
    # The sentence begins by repeating the headline.
    prefix = f"The writing points to {answer.author}" if answer.is_named else answer.headline
    sentence = answer.sentence.removeprefix(f"{prefix}: ")
    st.write(escape_markdown(sentence[0].upper() + sentence[1:]))
    for note in answer.notes:
        st.caption(escape_markdown(note))
    if answer.outcome is Outcome.MORE_THAN_ONE_WRITER and st.button(
        "See where the writer changes", type="primary"
    ):
        workspace, subject = get_workspace(), subjects.TEXT + question.ids[0]
        if len(question) > 1:
            subject = subjects.find_history(workspace.material, question.ids[0])
        workspace.choices["changes_subject"] = subject
        st.switch_page(get_page_path("changes"))


def _show_evidence(examination: Examination) -> None:
    text, answer, evidence = examination.text, examination.answer, examination.evidence
    if evidence is None:
        batch = Batch([text], examination.text_ids[:1])
        marks = scan_texts(batch, get_workspace().settings)[0].marks
        show_marked_text(text, marks, "attribute_text_shown")
        return
    st.subheader("Evidence", anchor=False)
    if answer.candidate_count > 2:
        _choose_rival(answer)
    if not answer.is_named:
        pair = escape_markdown(f"{evidence.leader} from {evidence.runner_up}")
        st.write(f"Nobody is named. This only shows what separates {pair}.")
    show_evidence(text, evidence, "attribute")


def _choose_rival(answer: Answer) -> None:
    top_candidate, runner_up, *_ = ranking = [candidate.author for candidate in answer.candidates]
    authors = list(dict.fromkeys([*ranking, *get_workspace().known.author_names]))
    create_persistent_widget(
        st.selectbox,
        f"Compare {escape_markdown(top_candidate)} with",
        key=_RIVAL_KEY,
        default="",
        is_author=True,
        options=["", *authors[1:]],
        format_func=lambda name: name or f"The next closest ({runner_up})",
        width=320,
    )


def _show_checks(examination: Examination, question: Corpus) -> None:
    status_order = list(_STATUS_BADGES)
    for check in sorted(examination.checks, key=lambda check: status_order.index(check.status)):
        badge, sentence = _STATUS_BADGES[check.status], escape_markdown(check.sentence)
        st.markdown(f"{badge} **{check.title}**  \n{sentence}")

    def set_other_genre(is_other_genre: bool) -> None:
        choices, text_ids = get_workspace().choices, set(question.ids)
        declared = set(choices.get(OTHER_GENRE_KEY, []))
        choices[OTHER_GENRE_KEY] = sorted(
            declared | text_ids if is_other_genre else declared - text_ids
        )

    create_bound_widget(
        st.checkbox,
        "This text is of another kind than the known ones, such as mail against chat",
        key=f"attribute_kind_{question.fingerprint}",
        value=bool(get_other_genre_ids(question)),
        on_change=set_other_genre,
    )
    with st.expander("What the published methods say"):
        st.caption(
            "They are wrong more often than the default, and always pick somebody. So they "
            "neither confirm nor weaken its answer."
        )
        rows = [{"Method": item.title, "Answer": item.sentence} for item in examination.opinions]
        show_table(pd.DataFrame(rows), "other-methods", "Whom the published methods put first.")


def _show_candidates(answer: Answer) -> None:
    listed_count = len(answer.candidates)
    is_truncated = listed_count < answer.candidate_count
    with st.expander(
        f"The closest {listed_count} candidates" if is_truncated else "All candidates"
    ):
        measure = "Chance, if one of them wrote it" if answer.is_named else "Place"
        measure = "Score" if answer.candidates[0].probability is None else measure
        rows = [(item.author, item.shown, item.known_texts) for item in answer.candidates]
        table = pd.DataFrame(rows, columns=["Candidate", measure, "Known texts"])
        show_table(table, "candidates", "The candidates, closest first.")


def _show_all_answers(questioned: Corpus) -> None:
    parameters = _build_parameters(questioned, pooled=False)
    examinations = view_analysis(ATTRIBUTION, replace(parameters, detail="answer", rival_id=""))
    table = build_answers_table(questioned.ids, [item.answer for item in examinations])
    with bind_exhibits(ATTRIBUTION, parameters):
        show_table(table, "answers", "The answer for each questioned text.")
        offer_analysis(f"Add all {len(questioned):,} answers to the report")
