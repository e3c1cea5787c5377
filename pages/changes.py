"""Where does the writer change?"""

import streamlit as st

from nonstd.ui.discovery.segmentation import show_segmentation

st.title("Changes")
show_segmentation()
