"""The Groups page's view "Accounts": which accounts are one person's."""

from functools import partial

import streamlit as st

from nonstd.analyses.linking import LINKING, LinkingParameters
from nonstd.corpus.corpus import Corpus
from nonstd.formatting import format_list
from nonstd.presentation.charts.discovery import plot_links
from nonstd.presentation.result_tables import (
    LINK_SCORE_EXPLANATION,
    build_copies_table,
    build_reposts_table,
)
from nonstd.tasks.linking.pipeline import MIN_ACCOUNTS, explain_link
from nonstd.tasks.linking.results import LinkingResult, Repost
from nonstd.ui.analysis import bind_exhibits, view_analysis
from nonstd.ui.discovery import components
from nonstd.ui.evidence import show_evidence
from nonstd.ui.outputs import show_chart, show_table
from nonstd.ui.row_selection import choose_row
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.runtime.tasks import compute_cached
from nonstd.ui.widgets import escape_markdown, show_lazy_expander

_MAX_LISTED_REPOSTS = 10
_TABLE_PIXELS, _MAX_UNSCROLLED_ROWS = 350, 9
_TEXT_PIXELS, _MAX_UNSCROLLED_CHARACTERS = 720, 4_000


def show_linking() -> None:
    corpus = get_workspace().known
    if len(corpus.author_names) < MIN_ACCOUNTS:
        components.stop_with_requirement(
            f"Linking needs texts from at least {MIN_ACCOUNTS} accounts, to show how alike "
            "different people are. Give each account's name as the author.",
            "accounts",
        )
    result = view_analysis(LINKING, LinkingParameters())
    with bind_exhibits(LINKING, LinkingParameters()):
        components.show_answer(result, bool(result.link_count))
        if result.too_short:
            names = escape_markdown(format_list(result.too_short, max_items=10))
            st.caption(f"Too little text of their own to compare: {names}.")
        if len(result.scores):
            _show_matches(corpus, result)
        if result.reposts:
            _show_reposts(corpus, result)
    components.offer_example("accounts")


def _show_matches(corpus: Corpus, result: LinkingResult) -> None:
    workspace, matches = get_workspace(), result.get_best_matches()
    chart_column, table_column = st.columns([2, 3], gap="medium")
    with chart_column:
        show_chart(plot_links(result), "The likeliest pairs of accounts")
    with table_column:
        account_ids = [workspace.case.edits.get_author_id(name) for name in matches["account"]]
        selected_id = choose_row(
            matches.drop(columns="linked"),
            "best-matches",
            account_ids,
            key="links_account",
            title="Each account's best match",
            height=_TABLE_PIXELS if len(matches) > _MAX_UNSCROLLED_ROWS else "auto",
            column_config={"score": st.column_config.NumberColumn(format="%.1f")},
        )
    st.caption(f"{LINK_SCORE_EXPLANATION} Choose a row to see what its two accounts share.")
    row = 0 if selected_id is None else account_ids.index(selected_id)
    account, match, _, is_linked, _ = matches.iloc[row]
    pair_index = result.get_pair_index(account, match)
    first, second = (escape_markdown(side[pair_index]) for side in (result.a, result.b))
    st.header(f"{first} and {second}", anchor=False)
    st.write(
        f"These are texts by {second}."
        + " The two are **not linked**: any two accounts share some habits." * (not is_linked)
    )
    explanation = compute_cached(
        "Counting habits",
        explain_link,
        corpus,
        pair_index=pair_index,
        settings=workspace.settings,
        dependencies={"result": result},
    )
    is_long = len(explanation.text) > _MAX_UNSCROLLED_CHARACTERS
    with st.container(height=_TEXT_PIXELS if is_long else "content", border=False):
        show_evidence(explanation.text, explanation.evidence, "links")


def _show_reposts(corpus: Corpus, result: LinkingResult) -> None:
    st.header("Reposts", anchor=False)
    st.caption("Copies are left out of the comparison. They show who reads whom, not one writer.")
    for number, repost in enumerate(result.reposts[:_MAX_LISTED_REPOSTS], start=1):
        render = partial(_show_copies, corpus, repost, number)
        show_lazy_expander(escape_markdown(repost.sentence), f"repost_{number}", render)
    if len(result.reposts) > _MAX_LISTED_REPOSTS:
        show_table(build_reposts_table(result), "reposts", "Every account that reposts another")


def _show_copies(corpus: Corpus, repost: Repost, number: int) -> None:
    show_table(build_copies_table(corpus, repost), f"copies-{number}", repost.sentence)
