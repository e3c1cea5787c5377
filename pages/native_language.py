"""Which of the known first languages is this English closest to?"""

import streamlit as st

from nonstd.ui.evaluation.comparison import show_comparison
from nonstd.ui.evaluation.mistakes import show_mistakes
from nonstd.ui.evaluation.runs import EvaluationView
from nonstd.ui.methods import choose_method
from nonstd.ui.native_language import (
    LANGUAGE_METHODS,
    choose_languages,
    show_markers,
    show_prediction,
)
from nonstd.ui.widgets import choose_view, show_title_with_options

options_container = show_title_with_options("Native language")
with st.container():
    setup = choose_languages(options_container)
with options_container:
    method = choose_method("language_method", LANGUAGE_METHODS)
VIEWS: dict[str, EvaluationView] = {
    "A new text": lambda setup: show_prediction(setup, method),
    "How often it is right": lambda setup: show_comparison(setup, [method]),
    "What marks a language": show_markers,
    "Mistakes": lambda setup: show_mistakes(setup, method),
}
VIEWS[choose_view("language_view", *VIEWS)](setup)
