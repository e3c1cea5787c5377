"""The Texts page's Checks view: duplicates and label leakage, each with the edit that fixes it."""

from dataclasses import replace
from functools import partial

import numpy as np
import streamlit as st

from nonstd.corpus.checks import CorpusCheck, CorpusFinding, check_corpus
from nonstd.corpus.edits import Edits
from nonstd.corpus.passages import find_passages, is_ambiguous_name
from nonstd.formatting import format_list
from nonstd.presentation.charts.style import ORANGE
from nonstd.presentation.highlighting import HighlightSpan, build_highlight_style
from nonstd.ui.passage import show_text
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.runtime.tasks import compute_cached
from nonstd.ui.texts.edits import change_edits
from nonstd.ui.widgets import choose_page, escape_markdown

_CHECK_TITLES = {
    CorpusCheck.COPY: "Questioned texts among the known ones",
    CorpusCheck.BOILERPLATE: "Boilerplate",
    CorpusCheck.AUTHOR_NAME: "Authors' own names",
    CorpusCheck.NAME_VARIANTS: "Names spelt two ways",
    CorpusCheck.SHARED_DUPLICATES: "Repeats between authors",
    CorpusCheck.AUTHOR_DUPLICATES: "Repeats within authors",
}
_FINDINGS_PAGE_SIZE = 5
_MAX_TEXT_OPTIONS = 500
_NO_FINDINGS_MESSAGE = "The checks found no repeats, copies, boilerplate or authors' own names."


def show_check_summary() -> None:
    if not len(get_workspace().known):
        return
    if not (findings_by_check := _run_checks()):
        st.caption(f":material/check_circle: {_NO_FINDINGS_MESSAGE}")
        return
    counts = [
        f"{_CHECK_TITLES[check].lower()} ({len(findings):,})"
        for check, findings in findings_by_check.items()
    ]
    st.warning(f"Look under **Checks** for {format_list(counts, max_items=len(counts))}.")


def show_checks() -> None:
    if not len(get_workspace().known):
        st.info("The checks need known texts. Add some above.")
    elif not (findings_by_check := _run_checks()):
        st.success(_NO_FINDINGS_MESSAGE)
    else:
        for check, findings in findings_by_check.items():
            _show_findings(check, findings)
        duplicate_checks = {CorpusCheck.SHARED_DUPLICATES, CorpusCheck.AUTHOR_DUPLICATES}
        if duplicate_checks & findings_by_check.keys():
            st.button(
                "Leave out repeats",
                help="Keeps the first of an author's own repeats, and no text that authors share.",
                on_click=change_edits,
                args=(lambda edits: replace(edits, drop_repeats=True),),
            )
    with (
        st.expander("Remove a passage of your own choosing"),
        st.form("texts_passage", clear_on_submit=True, border=False),
    ):
        st.text_area(
            "It is removed from every text, whatever its case",
            key="texts_passage_text",
            help="One capitalised word such as Will is removed only where it is a name. "
            "Type it in lower case to remove it everywhere.",
        )
        st.form_submit_button("Remove the passage", on_click=_remove_typed_passage)


def _run_checks() -> dict[CorpusCheck, list[CorpusFinding]]:
    """Return the findings of each check that has any, in the order of `_CHECK_TITLES`."""
    workspace = get_workspace()
    all_findings = compute_cached(
        "Checking the texts", check_corpus, workspace.known, workspace.questioned
    )
    return {
        check: findings
        for check in _CHECK_TITLES
        if (findings := [finding for finding in all_findings if finding.check == check])
    }


def _show_findings(check: CorpusCheck, findings: list[CorpusFinding]) -> None:
    st.subheader(_CHECK_TITLES[check])
    container = st.container(border=True)
    for finding in findings[choose_page(len(findings), _FINDINGS_PAGE_SIZE, f"texts_{check}")]:
        key = f"texts_finding_{hash(finding)}"
        with container.container(horizontal=True, wrap=False, vertical_alignment="center"):
            st.markdown(escape_markdown(finding.sentence), width="stretch")
            if finding.text_ids and st.button("Read", key=f"{key}_read", type="tertiary"):
                _show_finding_texts(finding)
            _offer_remedy(finding, key)


def _offer_remedy(finding: CorpusFinding, key: str) -> None:
    workspace = get_workspace()
    edits = workspace.case.edits
    if passage := finding.passage:
        # A closing such as "Cheers" is not a name. In lower case it matches in any context.
        if finding.check == CorpusCheck.BOILERPLATE and is_ambiguous_name(passage):
            passage = passage.lower()
        label, remedy = "Remove it", partial(Edits.with_removed_passage, passage=passage)
    elif finding.check == CorpusCheck.NAME_VARIANTS:
        variants = list(finding.authors)
        name = max(variants, key=lambda name: np.count_nonzero(workspace.known.authors == name))
        label, remedy = "Merge them", partial(Edits.with_merged, authors=variants, name=name)
    # Exclusion uses the ids in the files, which joined and split texts do not have.
    elif finding.check == CorpusCheck.COPY and not (edits.join_words or edits.split_words):
        label = "Leave out the known"
        remedy = partial(Edits.with_excluded_texts, ids=finding.text_ids)
    else:
        return
    st.button(label, key=key, on_click=change_edits, args=(remedy,))


@st.dialog("The texts concerned", width="large")
def _show_finding_texts(finding: CorpusFinding) -> None:
    st.write(escape_markdown(finding.sentence))
    texts = get_workspace().known.to_frame().set_index("id")
    authors = texts["author"].loc[list(finding.text_ids[:_MAX_TEXT_OPTIONS])].to_dict()
    # Duplicates are adjacent in `text_ids`, so the columns default to the first two texts.
    for index, column in enumerate(st.columns(min(len(authors), 2))):
        with column:
            text_id = st.selectbox(
                "Text",
                list(authors),
                index,
                lambda text_id: f"{text_id}, by {authors[text_id]}",
                key=f"texts_read_{index}_{hash(finding)}",
            )
            text = texts["text"].loc[str(text_id)]
            spans = [
                HighlightSpan(start, end, build_highlight_style(ORANGE))
                for start, end, _ in find_passages(text, finding.passage or "")
            ]
            show_text(text, spans, key=f"texts_finding_text_{index}")


def _remove_typed_passage() -> None:
    if passage := st.session_state["texts_passage_text"].strip():
        change_edits(lambda edits: edits.with_removed_passage(passage))
