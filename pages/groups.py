"""Which of these texts or accounts are one person's?"""

import streamlit as st

from nonstd.ui.discovery.clustering import show_clustering
from nonstd.ui.discovery.linking import show_linking
from nonstd.ui.widgets import choose_view

VIEWS = {"Texts": show_clustering, "Accounts": show_linking}

st.title("Groups")
VIEWS[choose_view("groups_view", *VIEWS)]()
