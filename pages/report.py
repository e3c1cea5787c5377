"""What do I hand over, and how do I come back to it?"""

import streamlit as st

from nonstd.ui.report import show_report
from nonstd.ui.saving import show_open_section, show_save_section

st.title("Report")
report, case = st.columns([3, 2], gap="large")
with case:
    show_save_section()
    show_open_section()
with report:
    show_report()
