"""Method selectors. Most pages list `COMMON_METHODS`; the Papers page lists all methods."""

from collections.abc import Iterable, Sequence
from typing import Any

import streamlit as st

from nonstd.models.registry import DEFAULT_METHOD, METHODS
from nonstd.presentation.glossary import GLOSSARY
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.widgets import create_persistent_widget

COMMON_METHODS = (DEFAULT_METHOD, "unification-balanced", "knn-bayes")

# Non-technical replacements for `Method.description`.
_SIMPLIFIED_DESCRIPTIONS = {
    DEFAULT_METHOD: GLOSSARY["Fusion"],
    "unification-balanced": "Joins each author's known texts, and picks the one who shares most "
    "non-standard words with the text. It is balanced so as not to favour those who use few.",
    "knn-bayes": "The five known texts that share most non-standard words with the text vote.",
}


def format_method_title(name: str) -> str:
    return METHODS[name].title + " (default)" * (name == DEFAULT_METHOD)


def describe_methods(names: Iterable[str]) -> str:
    """Return one line of Markdown for each method."""
    return "  \n".join(
        f"**{METHODS[name].title}.** "
        + _SIMPLIFIED_DESCRIPTIONS.get(name, METHODS[name].description)
        for name in names
    )


def choose_method(key: str, method_names: Sequence[str] = COMMON_METHODS, **options: Any) -> str:
    """Render a method selector whose default is the first of `method_names`."""
    options |= _build_selector_options(method_names, [get_workspace().choices.get(key)])
    return create_persistent_widget(
        st.selectbox, "Method", key=key, default=method_names[0], **options
    )


def choose_methods(
    key: str, default: Sequence[str], method_names: Sequence[str] = COMMON_METHODS
) -> list[str]:
    options = _build_selector_options(method_names, get_workspace().choices.get(key, []))
    return create_persistent_widget(
        st.multiselect, "Methods", key=key, default=list(default), **options
    )


def _build_selector_options(
    method_names: Sequence[str], stored_names: Sequence[Any]
) -> dict[str, Any]:
    # A saved case may have selected a method that is not in `method_names`.
    valid_stored_names = (name for name in stored_names if name in METHODS)
    names = list(dict.fromkeys([*method_names, *valid_stored_names]))
    return {"options": names, "format_func": format_method_title, "help": describe_methods(names)}
