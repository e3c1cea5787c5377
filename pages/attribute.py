"""Who wrote this, why, and how sure can I be?"""

import streamlit as st

from nonstd.ui.attribution import show_attribution
from nonstd.ui.verification import show_verification
from nonstd.ui.widgets import choose_view

VIEWS = {"Who wrote it?": show_attribution, "Did this person write it?": show_verification}

st.title("Attribute")
VIEWS[choose_view("attribute_mode", *VIEWS)]()
