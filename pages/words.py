"""The Words page: the non-standard words in the texts, their rates and their authors."""

import streamlit as st

from nonstd.features.statistics import corpus_statistics
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.runtime.tasks import compute_cached
from nonstd.ui.widgets import choose_view
from nonstd.ui.words import search, statistics, text_view

VIEWS = {
    "Read a text": text_view.show_text_view,
    "Search": search.show_search,
    "Key words": search.show_key_words,
    "Authors by N": statistics.show_author_ranking,
    "Common words": statistics.show_common_words,
    "One author": statistics.show_author_profile,
    "Choices": statistics.show_spelling_choices,
    "Statistics": statistics.show_summary_tables,
}

st.title("Words")
workspace = get_workspace()
result = compute_cached("Scanning", corpus_statistics, workspace.known, workspace.settings)
if len(workspace.known):
    st.write(statistics.format_headline(result))
    VIEWS[choose_view("words_view", *VIEWS)](result)
else:
    text_view.show_text_view(result)
