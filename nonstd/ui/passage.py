"""A component that displays a text with highlighted spans, which can be clickable."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.resources import files

import streamlit as st

from nonstd.detection.scanner import Mark
from nonstd.presentation.highlighting import (
    STYLESHEET,
    HighlightSpan,
    build_category_legend,
    build_mark_spans,
    render_highlighted_text,
    render_legend,
)

# In characters. Longer texts are paginated, because the browser renders many spans slowly.
_PAGE_LENGTH = 4_000

_ASSETS = files("nonstd.ui")
_SCRIPT = _ASSETS.joinpath("passage.js").read_text(encoding="utf-8")
_STYLE = STYLESHEET + _ASSETS.joinpath("passage.css").read_text(encoding="utf-8")


def show_text(
    text: str,
    spans: Iterable[HighlightSpan],
    key: str,
    legend: Mapping[str, str] | None = None,
    on_click: Callable[[int], None] | None = None,
    selected_start: int | None = None,
) -> None:
    """Render `text` with `spans` highlighted.

    `legend` maps labels to CSS styles. `on_click` receives the start offset of the clicked span,
    and the span at `selected_start` is outlined.
    """

    def handle_click() -> None:
        start = st.session_state[key].get("clicked")
        if on_click and start is not None:
            on_click(int(start))

    page_count, page_number = math.ceil(len(text) / _PAGE_LENGTH), 1
    with st.container(border=True):
        if page_count > 1:
            default_page = 1 + (selected_start or 0) // _PAGE_LENGTH
            page_number = st.pagination(page_count, default=default_page, key=f"{key}_{len(text)}")
        start, end = _find_page_start(text, page_number - 1), _find_page_start(text, page_number)
        html = render_highlighted_text(text, spans, start, end)
        component = st.components.v2.component(
            "passage", html='<div class="passage"></div>', css=_STYLE, js=_SCRIPT
        )
        component(
            key=key,
            data={
                "html": html + (render_legend(legend) if legend else ""),
                "isClickable": on_click is not None,
                "selectedStart": selected_start,
            },
            on_clicked_change=handle_click,
        )


def show_marked_text(text: str, marks: Sequence[Mark], key: str) -> None:
    """Render `text` with its non-standard words highlighted, and a legend of their categories."""
    legend = build_category_legend(mark.category for mark in marks)
    show_text(text, build_mark_spans(marks), key, legend)


def _find_page_start(text: str, page_index: int) -> int:
    """Return the offset of a page, moved back to follow a space within 200 characters, if any."""
    offset = page_index * _PAGE_LENGTH
    if not 0 < offset < len(text):
        return min(offset, len(text))
    return text.rfind(" ", offset - 200, offset) + 1 or offset
