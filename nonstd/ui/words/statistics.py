"""The Words page's aggregate views: N by author, author profiles, common words and spellings."""

import pandas as pd
import streamlit as st

from nonstd.detection.settings import Settings
from nonstd.features.choices import choice_table, spelling_choices
from nonstd.features.profiles import category_rates, distinctive_words
from nonstd.features.statistics import CorpusStatistics
from nonstd.formatting import format_count
from nonstd.presentation.charts.words import (
    plot_category_rates,
    plot_n_histogram,
    plot_spelling_choices,
    ranked_bars,
)
from nonstd.ui.outputs import show_chart, show_table
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.runtime.tasks import compute_cached
from nonstd.ui.widgets import create_persistent_widget, escape_markdown, show_lazy_expander
from nonstd.ui.words.search import choose_word, show_word_uses
from nonstd.ui.words.text_view import choose_author

DISTINCTIVE_WORDS_CAPTION = (
    "Rates are uses in 1,000 words, with long runs cut to three. A strength of 2 or more is rarely "
    "chance. Choose a row to read its uses."
)
_MAX_BARS = 25


def format_headline(statistics: CorpusStatistics) -> str:
    mark_count, word_count = statistics.authors["marks"].sum(), statistics.authors["words"].sum()
    if not word_count:
        return "No known text can be scored: each is in another language or has no words."
    headline = (
        f"**{mark_count:,} of {word_count:,} words** in the known texts are non-standard. "
        f"That share is **N = {statistics.n:.3f}**."
    )
    if unscored_count := len(statistics.texts) - len(statistics.scored_texts):
        headline += f" Texts in other languages, which are not scored: {unscored_count:,}."
    return headline


def show_author_ranking(statistics: CorpusStatistics) -> None:
    authors = statistics.scored_authors
    if unscored_count := len(statistics.authors) - len(authors):
        st.caption(f"Not ranked, having no scored text: {format_count(unscored_count, 'author')}.")
    if authors.empty:
        return
    is_truncated = len(authors) > _MAX_BARS
    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader(f"The {_MAX_BARS} highest authors" if is_truncated else "Authors by N")
        top_authors = authors.head(_MAX_BARS)
        figure = ranked_bars(top_authors["author"], top_authors["N"], "N", ".3f")
        show_chart(figure, "Authors ranked by N")
    with right:
        st.subheader("The spread of N")
        show_chart(plot_n_histogram(statistics.scored_texts["N"], "texts"), "Texts by their N")
        if is_truncated:
            show_chart(plot_n_histogram(authors["N"], "authors"), "Authors by their N")
    show_lazy_expander(
        "Every author", "authors", lambda: show_table(statistics.authors, "n-by-author")
    )
    show_lazy_expander("Every text", "texts", lambda: show_table(statistics.texts, "n-by-text"))


def show_author_profile(statistics: CorpusStatistics) -> None:
    workspace, authors = get_workspace(), statistics.scored_authors
    names, author = authors["author"].tolist(), choose_author(st.container(width=320), [])
    label = escape_markdown(author)
    if author not in names:
        st.info(f"{label} has no N: their texts are in another language or have no words.")
        return
    index = names.index(author)
    st.write(
        f"**{label}** has **N = {authors['N'][index]:.3f}** in "
        f"{authors['words'][index]:,} words, which ranks {index + 1:,} of {len(names):,}."
    )
    if not authors["marks"][index]:
        st.info("Nothing is marked in this author's texts.")
        return
    corpus, settings = workspace.known, workspace.settings
    all_rates = compute_cached("Counting categories", category_rates, corpus, settings)
    words = compute_cached("Comparing", distinctive_words, corpus, author, settings)
    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader("Categories")
        rates = all_rates[[author]]
        if len(names) > 1:
            mean_rates = all_rates.drop(columns=author).mean(axis="columns")
            rates = pd.concat([rates, mean_rates.rename("The others' average")], axis="columns")
        show_chart(plot_category_rates(rates), f"{author}'s marks by category")
    with right:
        st.subheader("Words that set them apart")
        st.caption(DISTINCTIVE_WORDS_CAPTION)
        word = choose_distinctive_word(words, "distinctive", f"Words that set {author} apart")
    if word:
        show_word_uses(word, merge_runs=True)


def choose_distinctive_word(words: pd.DataFrame, name: str, title: str = "") -> str | None:
    """Render a table from `distinctive_words`, and return the selected word."""
    if words.empty:
        st.write("None: the others use the same words as often, or there are no others.")
        return None
    return choose_word(words.round(1), name, title=title)


def show_common_words(statistics: CorpusStatistics) -> None:
    words = statistics.words
    if words.empty:
        st.info("No word is marked in these texts. The sidebar's word settings say what counts.")
        return
    if create_persistent_widget(
        st.toggle, "Letters only", key="words_letters", default=False, is_view=True
    ):
        words = words[words["letters_only"]]
    left, right = st.columns([2, 3], gap="medium")
    with left:
        top_words = words.head(15)
        figure = ranked_bars(top_words["word"], top_words["uses"], "Uses")
        show_chart(figure, "The commonest marked words")
    with right:
        st.caption("Choose a row to read its uses.")
        table = words.drop(columns="letters_only").rename(columns={"uses": "marked uses"})
        word = choose_word(table, "words", title="The marked words")
    if word:
        show_word_uses(word)


def show_spelling_choices(_statistics: CorpusStatistics) -> None:
    corpus, settings = get_workspace().known, get_workspace().settings
    spellings = compute_cached("Finding spellings", spelling_choices, corpus, settings)
    if not spellings:
        st.info("No marked word here is another spelling of a standard one.")
        return
    # The default word depends on the default settings, so that a ruling does not change it.
    default_spellings = compute_cached("Finding spellings", spelling_choices, corpus, Settings())
    standard_form = create_persistent_widget(
        st.selectbox,
        "How does each author write…",
        key="words_choice",
        default=next(word for word in ["you", *default_spellings, *spellings] if word in spellings),
        is_view=True,
        options=list(spellings),
        format_func=lambda word: f"{word} ({', '.join(spellings[word][:4])})",
        width=420,
    )
    counts = compute_cached(
        "Counting", choice_table, corpus, standard_form, spellings[standard_form], settings
    )
    totals = counts.sum(axis="columns")
    standard_fractions = (counts.iloc[:, 0] / totals)[totals.nlargest(_MAX_BARS).index]
    figure = plot_spelling_choices(counts.loc[standard_fractions.sort_values(kind="stable").index])
    show_chart(figure, f"How each author spells “{standard_form}”")
    if len(counts) > _MAX_BARS:
        st.caption(
            f"The {_MAX_BARS} authors who use the word most. The table has all {len(counts):,}."
        )
    with st.expander("The counts"):
        table = counts.reset_index(allow_duplicates=True, names="written by")
        show_table(table, "choices", f"Each author's spellings of “{standard_form}”")


def show_summary_tables(statistics: CorpusStatistics) -> None:
    st.caption("The figures of Guo and Qi's section 4. A type is one spelling, in any case.")
    show_table(statistics.spread.round(4), "spread", "The spread of N")
    left, middle, right = st.columns([3, 2, 2], gap="medium")
    words = statistics.words[["word", "uses"]]
    with left:
        st.subheader("Types and occurrences")
        show_table(statistics.types, "types", "Types and occurrences of marked words")
        if len(words):
            quantile = words["uses"].quantile(0.99, interpolation="higher")
            st.caption(f"99% of the types occur no more than {quantile:,} times.")
    with middle:
        st.subheader("Top ten")
        show_table(words.head(10), "top-words", "The ten commonest marks")
    with right:
        st.subheader("Top ten, letters only")
        top_words = words[statistics.words["letters_only"]].head(10)
        show_table(top_words, "top-letter-words", "The ten commonest marks of letters only")
