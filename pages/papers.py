"""The Papers page: the published methods and experiments, on the loaded texts."""

import streamlit as st

from nonstd.ui.papers import PAPER_SECTIONS
from nonstd.ui.widgets import choose_view, create_persistent_widget, show_title_with_options

options = show_title_with_options("Papers")
section = PAPER_SECTIONS[choose_view("papers_view", *PAPER_SECTIONS)]
st.caption(section.description)
with st.container():
    setup = section.choose_setup(options)
view_name = create_persistent_widget(
    st.selectbox,
    "Show",
    key=f"papers_{section.key}_experiment",
    default=next(iter(section.views)),
    options=list(section.views),
    width=400,
    is_view=True,
)
section.views[view_name](setup)
