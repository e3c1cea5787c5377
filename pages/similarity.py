"""The Similarity page: pairwise similarity of authors or texts, and the words that explain it."""

import streamlit as st

from nonstd.ui.similarity import views
from nonstd.ui.widgets import choose_view

VIEWS = {
    "Heatmap": views.show_heatmap,
    "Tree": views.show_dendrogram,
    "Map": views.show_projection,
    "Two authors": views.show_author_pair,
}

st.title("Similarity")
VIEWS[choose_view("similarity_view", *VIEWS)]()
