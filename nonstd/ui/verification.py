"""The Attribute page's view "Did this person write it?": a likelihood ratio and its validation."""

import streamlit as st

from nonstd.analyses.base import split_questions
from nonstd.analyses.verification import (
    VERIFICATION,
    VerificationParameters,
    describe_population,
    select_references,
)
from nonstd.corpus.chunking import TEXT_SEPARATOR
from nonstd.formatting import format_count
from nonstd.presentation.charts.attribution import plot_tippett
from nonstd.presentation.glossary import format_definitions
from nonstd.ui.analysis import bind_exhibits, offer_analysis, view_analysis
from nonstd.ui.evidence import show_evidence, show_variants
from nonstd.ui.outputs import show_chart
from nonstd.ui.questioned_texts import choose_question, get_other_genre_ids
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.texts.reading_options import remove_file
from nonstd.ui.widgets import (
    create_persistent_widget,
    create_uploader,
    escape_markdown,
    get_page_path,
    require_corpus,
)
lazy from nonstd.tasks.verification.reference import MIN_REFERENCE_AUTHORS
lazy from nonstd.tasks.verification.results import VerificationResult
lazy from nonstd.tasks.verification.sentences import DESCRIPTION_ONLY, VERBAL_SCALE_SOURCE

_INCLUDE_KNOWN_KEY = "verification_include_known"
_MAX_LISTED_FILES = 4


def show_verification() -> None:
    known, workspace = require_corpus(), get_workspace()
    if (question := choose_question()) is None:
        return
    material, is_demo = workspace.material, workspace.case.is_demo
    include_known = not is_demo and (
        not len(material.reference) or workspace.choices.get(_INCLUDE_KNOWN_KEY, True)
    )
    other_author_count = len(known.author_names) - 1
    reference_authors = {
        name for corpus in select_references(material, is_demo) for name in corpus.author_names
    }
    cohort_size = len(reference_authors) + other_author_count * include_known
    with st.container(horizontal=True, vertical_alignment="bottom"):
        suspect = create_persistent_widget(
            st.selectbox,
            "Suspect",
            key="verification_suspect",
            default=None if other_author_count else known.author_names[0],
            options=list(known.author_names),
            is_author=True,
            index=None,
            placeholder="Choose whom to ask about",
        )
        if cohort_size >= MIN_REFERENCE_AUTHORS:
            with st.popover("Add other people's texts", icon=":material/groups:"):
                _offer_reference_upload()
    st.caption(
        f"Compared with {describe_population(material, include_known, is_demo)}. "
        f"A ratio takes {MIN_REFERENCE_AUTHORS} other people or more."
    )
    with st.container():
        _show_reference_files(can_include_known=bool(other_author_count) and not is_demo)
    if unused_count := material.unused_reference_count:
        unused = format_count(unused_count, "reference text")
        st.warning(f"{unused} without an author cannot be used.")
        st.page_link(get_page_path("texts"), label="Say who wrote them", icon=":material/edit:")
    if cohort_size < MIN_REFERENCE_AUTHORS:
        _offer_reference_upload()
    if suspect is None:
        return
    parameters = VerificationParameters(
        workspace.case.edits.get_author_id(suspect),
        split_questions(question, pooled=True),
        include_known,
        use_demo_reference=is_demo,
        other_genre_ids=get_other_genre_ids(question),
    )
    [result] = view_analysis(VERIFICATION, parameters)
    with bind_exhibits(VERIFICATION, parameters):
        _show_result(result, TEXT_SEPARATOR.join(question.texts))


def _offer_reference_upload() -> None:
    create_uploader(
        "Texts of the same kind as the known ones, by other people like the suspect",
        lambda sources: get_workspace().add_sources("reference", sources),
        key="verification_upload",
        accept_multiple_files=True,
    )


def _show_reference_files(can_include_known: bool) -> None:
    workspace = get_workspace()
    if not (sources := workspace.case.reference):
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        if (
            len(sources) > _MAX_LISTED_FILES
        ):  # as for a directory; the Texts page removes them singly
            st.button(
                f"Remove the {len(sources):,} added files",
                icon=":material/undo:",
                type="tertiary",
                on_click=lambda: get_workspace().update(reference=()),
            )
        else:
            for index, source in enumerate(sources):
                st.button(
                    f"Remove {escape_markdown(source.name)}",
                    key=f"verification_remove_{index}_{source.sha256}",
                    icon=":material/undo:",
                    type="tertiary",
                    on_click=remove_file,
                    args=("reference", source),
                )
        if can_include_known and len(workspace.reference):
            label = "Count the other known authors too"
            create_persistent_widget(st.toggle, label, key=_INCLUDE_KNOWN_KEY, default=True)


def _show_result(result: VerificationResult, text: str) -> None:
    with st.container(border=True):
        headline = escape_markdown(result.headline)
        st.subheader(headline, anchor=False, help=format_definitions("Likelihood ratio"))
        st.write(escape_markdown(result.sentence))
        if result.log10_lr is not None:
            st.caption(
                "That is not the chance that the suspect wrote it, which depends on the rest of "
                f"the case. The words for its strength are those of {VERBAL_SCALE_SOURCE}."
            )
        offer_analysis()
    for note in result.notes:
        st.info(escape_markdown(note))
    if result.evidence:
        st.subheader("The evidence", anchor=False)
        show_evidence(text, result.evidence, "verification")
    if result.variants:
        st.subheader("Where there was more than one way to write it", anchor=False)
        st.write(DESCRIPTION_ONLY)
        show_variants(result.variants, "verification")
    if validation := result.validation:
        title = "How well this works on the other people"
        st.subheader(title, anchor=False, help=format_definitions("Cllr"))
        st.write(escape_markdown(validation.sentence))
        st.caption(
            "The curves show the share of trials that reached each ratio. The further apart they "
            "lie, the better."
        )
        chart = plot_tippett(validation, result.log10_lr)
        show_chart(chart, f"Tippett plot of the trials for {result.suspect}")
