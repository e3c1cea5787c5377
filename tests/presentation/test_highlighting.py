from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nonstd
from nonstd.detection.categories import Category
from nonstd.presentation.highlighting import (
    HighlightSpan,
    build_category_style,
    build_mark_spans,
    render_highlighted_text,
)


class ParsedHtml(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.tags = "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


offsets = st.integers(0, 40)


@pytest.mark.slow
@settings(derandomize=True, deadline=None)
@given(
    st.text("<>&\"'b/ \n😀", max_size=40), st.lists(st.tuples(offsets, st.integers(1, 5))), offsets
)
def test_text_is_preserved_for_any_spans_and_page_break(text, spans, split_offset):
    spans = [HighlightSpan(start, start + length, "color:red", '"><b>') for start, length in spans]
    parsed = ParsedHtml(
        render_highlighted_text(text, spans, 0, split_offset)
        + render_highlighted_text(text, spans, split_offset)
    )
    assert parsed.text == text
    assert {tag for tag, _ in parsed.tags} <= {"div", "mark"}


def test_mark_has_character_offset_and_category_title():
    text = "𝒜 soooo"
    _, (tag, attributes) = ParsedHtml(
        render_highlighted_text(text, build_mark_spans(nonstd.scan(text).marks[-1:]))
    ).tags
    assert (tag, attributes["data-start"], attributes["title"]) == ("mark", "2", "Lengthening")


def test_category_styles_are_distinct():
    assert len(set(map(build_category_style, Category))) == len(Category)
