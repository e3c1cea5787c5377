"""The Words page's search and keyness views, and the concordance that other views embed."""

from typing import Any

import pandas as pd
import streamlit as st

from nonstd.corpus.corpus import Corpus
from nonstd.detection.settings import Settings
from nonstd.detection.tokenizer import fold_spelling
from nonstd.features.concordance import Concordance, expand_query, find_uses
from nonstd.features.keyness import key_words
from nonstd.features.statistics import CorpusStatistics
from nonstd.formatting import format_count, format_list, format_occurrences, format_quotation
from nonstd.presentation.charts.words import plot_keyness, plot_rates_over_time, ranked_bars
from nonstd.presentation.highlighting import render_concordance
from nonstd.ui.outputs import offer_table_download, show_chart, show_table
from nonstd.ui.row_selection import choose_row
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.runtime.tasks import compute_cached
from nonstd.ui.widgets import (
    choose_page,
    create_persistent_widget,
    escape_markdown,
    require_corpus,
    show_lazy_expander,
)

# Entries of the author selectors that are not authors.
QUESTIONED_OPTION = "(questioned texts)"
_ALL_KNOWN_OPTION = "(all known texts)"
_SORT_ORDER_LABELS = {
    "text": "As in the texts",
    "left": "By the words before",
    "right": "By the words after",
}
_CONCORDANCE_PAGE_SIZE = 200
_MAX_TITLE_LENGTH = 40
_MAX_LISTED_SPELLINGS = 8
_MAX_RATE_BARS, _MAX_KEYNESS_BARS = 12, 10
_MAX_GROUP_COUNT = 2_000
_QUERY_SYNTAX_CAPTION = (
    "Case does not matter. `*` stands for any letters (`defin*`) or any one word (`could * been`), "
    "and `|` for a choice of words (`could have|of`) or, with spaces, of phrases "
    "(`going to | gonna`)."
)
_KEYNESS_CAPTION = (
    "Log-likelihood says how sure a difference is: above 15 it is rarely chance. Log ratio says "
    "how large: 1 is twice as often, 2 four times. A word in few texts may be only their topic. "
    "Rates are uses in 1,000 words. Choose a row to read its uses."
)


def show_search(_statistics: CorpusStatistics) -> None:
    workspace = get_workspace()
    known, questioned, settings = workspace.known, workspace.questioned, workspace.settings
    query = create_persistent_widget(
        st.text_input,
        "Word or phrase",
        key="words_query",
        default="",
        is_view=True,
        placeholder="lol, could of, defin*",
        icon=":material/search:",
        max_chars=200,
    ).strip()
    st.caption(_QUERY_SYNTAX_CAPTION)
    if not query:
        return
    known_uses = compute_cached("Searching", find_uses, known, query, settings)
    questioned_uses = compute_cached("Searching", find_uses, questioned, query, settings)
    rates = known_uses.rates()
    st.write(_summarize_search(query, rates, questioned_uses))
    _show_spelling_counts(known_uses)
    if not len(known_uses) and not len(questioned_uses):
        return
    chart_container = st.container()
    authors = rates.loc[rates["uses"] > 0, "author"].sort_values().tolist()
    scopes = [_ALL_KNOWN_OPTION] * bool(authors) + [QUESTIONED_OPTION] * bool(len(questioned_uses))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        scope = create_persistent_widget(
            st.selectbox,
            "Written by",
            key="words_writer",
            default=scopes[0],
            is_author=True,
            is_view=True,
            options=scopes + authors,
            width=260,
        )
        sort_order = create_persistent_widget(
            st.segmented_control,
            "Order",
            key="words_order",
            default="text",
            is_view=True,
            options=list(_SORT_ORDER_LABELS),
            format_func=_SORT_ORDER_LABELS.__getitem__,
            required=True,
        )
    author = None if scope in (_ALL_KNOWN_OPTION, QUESTIONED_OPTION) else scope
    corpus = questioned if scope == QUESTIONED_OPTION else known
    uses = compute_cached("Sorting", _find_sorted_uses, corpus, query, settings, author, sort_order)
    _show_concordance(uses, query)
    if len(known_uses):
        with chart_container:
            _show_rates(known_uses, rates, query, author)


def show_key_words(_statistics: CorpusStatistics) -> None:
    corpus, settings = require_corpus(), get_workspace().settings
    groupings = compute_cached("Finding groups", _find_groupings, corpus)
    if not groupings:
        require_corpus(min_author_count=2)
    with st.container(horizontal=True):
        column = create_persistent_widget(
            st.selectbox,
            "Compare by",
            key="words_key_by",
            default=next(iter(groupings)),
            is_view=True,
            options=list(groupings),
            width=160,
        )
        targets = create_persistent_widget(
            st.multiselect,
            "These",
            key=f"words_these_{column}",
            default=groupings[column][:1],
            is_author=column == "author",
            is_view=True,
            options=groupings[column],
        )
        references = create_persistent_widget(
            st.multiselect,
            "Against",
            key=f"words_against_{column}",
            default=[],
            is_author=column == "author",
            is_view=True,
            options=[name for name in groupings[column] if name not in targets],
            placeholder="All the others",
        )
    if not targets:
        st.info("Choose at least one under *These*.")
        return
    words = compute_cached(
        "Comparing", key_words, corpus, targets, references or None, column, settings
    )
    if words.empty:
        st.write("No word's rate differs between the two sides by more than chance.")
        return
    names = format_list(targets, max_items=3), format_list(references, max_items=3) or "the others"
    overused, underused = words[words["log ratio"] > 0], words[words["log ratio"] < 0]
    st.write(" ".join(map(_describe_top_words, names, (overused, underused), strict=True)))
    title = f"Key words of {names[0]} against {names[1]}"
    top_words = pd.concat(
        [overused.head(_MAX_KEYNESS_BARS), underused.head(_MAX_KEYNESS_BARS)[::-1]]
    )
    show_chart(plot_keyness(top_words, *names), title)
    st.caption(_KEYNESS_CAPTION)
    if word := choose_word(words.round(1), "key-words", title=title):
        show_word_uses(word)


def choose_word(words: pd.DataFrame, name: str, **options: Any) -> str | None:
    """Render a table with a "word" column, and return the selected row's word."""
    key = f"word_in_{name}"
    get_workspace().view_keys.add(key)
    return choose_row(words, name, words["word"].tolist(), key=key, **options)


def show_word_uses(word: str, merge_runs: bool = False) -> None:
    """Render the counts of `word` by author, and its concordance in the known texts.

    With `merge_runs`, spellings that differ only in the length of a letter run are included. It
    must match the table in which the word was selected, so that both show the same count.
    """
    workspace, label = get_workspace(), word[:_MAX_TITLE_LENGTH]
    all_uses = compute_cached(
        "Finding uses", find_uses, workspace.known, word, workspace.settings, wildcards=False
    )
    uses = all_uses if merge_runs else all_uses.select_spelling(word)
    st.subheader(f"Who writes “{escape_markdown(label)}”")
    if merge_runs:
        _show_spelling_counts(uses)
    elif len(uses) < len(all_uses):
        other_spellings = all_uses.count_spellings().drop(fold_spelling(word), errors="ignore")
        st.caption(f"Other lengths, not counted here: {_format_spellings(other_spellings)}.")
    if not len(uses):
        st.write("It is not in any known text.")
        return
    left, right = st.columns([1, 2], gap="medium")
    with left:
        show_table(uses.count_by_author(), "users", f"Who writes “{label}”")
    with right:
        _show_concordance(uses, word)


def _show_spelling_counts(uses: Concordance) -> None:
    if len(counts := uses.count_spellings()) > 1:
        st.caption(f"Counted together: {_format_spellings(counts)}.")


def _format_spellings(counts: pd.Series) -> str:
    items = (
        f"{format_quotation(str(spelling))} ({count:,})"
        for spelling, count in counts.head(_MAX_LISTED_SPELLINGS).items()
    )
    return escape_markdown(format_list(items, len(counts), _MAX_LISTED_SPELLINGS))


def _show_concordance(uses: Concordance, query: str) -> None:
    table_container, query = st.container(), query[:_MAX_TITLE_LENGTH]
    with st.container(horizontal=True, vertical_alignment="center"):
        offer_table_download(uses.in_context, f"uses-of-{query}", title=f"Uses of “{query}”")
        page = choose_page(len(uses), _CONCORDANCE_PAGE_SIZE, f"uses_{query}")
    table_container.html(render_concordance(uses.in_context(page)))


def _summarize_search(query: str, rates: pd.DataFrame, questioned_uses: Concordance) -> str:
    phrases = " or ".join(f"“{escape_markdown(phrase)}”" for phrase in expand_query(query))
    summary = f"{phrases} is in no known text."
    if use_count := rates["uses"].sum():
        summary = (
            f"{phrases} is used **{format_occurrences(use_count)}** by "
            f"{(rates['uses'] > 0).sum():,} of {format_count(len(rates), 'author')}, "
            f"or {1000 * use_count / rates['words'].sum():.2f} times in 1,000 words."
        )
    if len(questioned_uses.corpus):
        summary += f" The questioned texts have {format_count(len(questioned_uses), 'use')}."
    return summary


def _show_rates(uses: Concordance, rates: pd.DataFrame, query: str, author: str | None) -> None:
    time_series = {"All authors": uses.over_time()}
    if author:
        time_series[f"Only {author}"] = uses.over_time(author)
    has_dates = len(time_series["All authors"]) > 1
    left, right = st.columns(2, gap="medium") if has_dates else (st.container(),) * 2
    title = f"Rate of “{query}”"
    with left:
        is_truncated = len(rates) > _MAX_RATE_BARS
        st.subheader(f"The {_MAX_RATE_BARS} highest rates" if is_truncated else "By author")
        top_rates = rates.head(_MAX_RATE_BARS)
        figure = ranked_bars(top_rates["author"], top_rates["rate"], "Uses in 1,000 words", ".2f")
        show_chart(figure, f"{title} by author")
    if has_dates:
        with right:
            st.subheader("Over time")
            show_chart(plot_rates_over_time(time_series), f"{title} over time")
    show_lazy_expander(
        "Every author's rate", "rates", lambda: show_table(rates.round(2), "rates", title)
    )


def _find_sorted_uses(
    corpus: Corpus, query: str, settings: Settings, author: str | None, sort_order: str
) -> Concordance:
    uses = find_uses(corpus, query, settings)
    if author is not None:
        uses = uses.select_author(author)
    if sort_order == "text":
        return uses
    return uses.sorted("left" if sort_order == "left" else "right")


def _find_groupings(corpus: Corpus) -> dict[str, list[str]]:
    """Return the sorted distinct values of each column that can partition the texts."""
    frame = corpus.to_frame().drop(columns=["id", "text", "date"], errors="ignore")
    return {
        str(name): sorted(column.dropna().unique())
        for name, column in frame.items()
        if column.nunique() > 1 and (name == "author" or column.nunique() <= _MAX_GROUP_COUNT)
    }


def _describe_top_words(name: str, words: pd.DataFrame) -> str:
    top_words = format_list([f"**{escape_markdown(word)}**" for word in words["word"].head(4)])
    return f"Most typical of {escape_markdown(name)}: {top_words}." if top_words else ""
