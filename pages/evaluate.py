"""How often is each method right on these texts?"""

import streamlit as st

from nonstd.ui.evaluation.comparison import show_comparison
from nonstd.ui.evaluation.mistakes import show_mistakes
from nonstd.ui.evaluation.runs import EvaluationView, choose_texts, show_demo_caution
from nonstd.ui.methods import COMMON_METHODS, choose_method, choose_methods
from nonstd.ui.widgets import choose_view, get_page_path, show_title_with_options

VIEWS: dict[str, EvaluationView] = {
    "Compare methods": lambda setup: show_comparison(
        setup, choose_methods("evaluate_methods", COMMON_METHODS)
    ),
    "Mistakes and reliability": lambda setup: show_mistakes(
        setup, choose_method("mistakes_method", width=300)
    ),
}

options_container = show_title_with_options("Evaluate")
st.caption("How often is each method right, on known texts that it has not learned from?")
setup = choose_texts(options_container)
VIEWS[choose_view("evaluate_view", *VIEWS)](setup)
show_demo_caution()
st.page_link(
    get_page_path("papers"), label="More methods and experiments", icon=":material/science:"
)
