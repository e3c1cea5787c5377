import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nonstd.corpus.batch import Batch
from nonstd.detection import tokenizer
from nonstd.detection.scanner import scan, scan_texts
from nonstd.detection.tokenizer import LexicalClass, fold_spelling, tokenise, truncate_runs

FRAGMENTS = [*"uU rn2.!?:;()'’-_/@#*`^<3\n\t\x1c\x00é你😀\u200d\ufe0f\u0301\ud800İ", "teh", "com"]
TEXTS = st.lists(st.text() | st.lists(st.sampled_from(FRAGMENTS)).map("".join), max_size=4)


def get_spellings(tokens, row):
    return tokens.types[tokens.ids[tokens.bounds[row] : tokens.bounds[row + 1]]].tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't stop, T-shirt!", ["Don't", "stop", ",", "T-shirt", "!"]),
        ("so...what?!", ["so", "...", "what", "?!"]),
        ("the U.S. won", ["the", "U.S.", "won"]),
        ("it ended.Then", ["it", "ended", ".", "Then"]),
        ("(see http://a.org/b?c=1).", ["(", "see", "http://a.org/b?c=1", ")", "."]),
        ("$1,000.50 and/or 5%", ["$", "1,000.50", "and", "/", "or", "5", "%"]),
        ("'quoted' goin'", ["'", "quoted", "'", "goin", "'"]),
        ("hi:)bye", ["hi", ":)", "bye"]),
        (" \n ", []),
    ],
)
def test_token_boundaries(text, expected):
    assert get_spellings(tokenise(Batch([text])), 0) == expected


def test_every_lexical_class_is_recognized():
    tokens = tokenise(Batch(["gr8 3.5 www.a.org a@b.org #tag a.txt привет :-) ?!"]))
    assert tokens.lexical_classes[tokens.ids].tolist() == list(LexicalClass)


@pytest.mark.slow
@given(TEXTS)
@settings(derandomize=True, deadline=None, max_examples=200)
def test_token_offsets_cover_all_non_space_characters(texts):
    tokens = tokenise(batch := Batch(texts))
    for row, text in enumerate(batch):
        subset = tokens[np.array([row])]
        spans = zip(subset.starts, subset.ends, strict=True)
        assert [text[start:end] for start, end in spans] == get_spellings(subset, 0)
        assert "".join(get_spellings(subset, 0)) == "".join(text.split())
    assert tokens.folded.tolist() == [fold_spelling(spelling) for spelling in tokens.types]


@pytest.mark.slow
@given(TEXTS)
@settings(derandomize=True, deadline=None, max_examples=100)
def test_batched_scan_equals_individual_scans(texts):
    results = scan_texts(texts)
    assert results == [scan(text) for text in texts]
    for result in results:
        assert 0 <= result.n <= 1
        assert all(mark.standard_form != "" for mark in result.marks)


def test_result_is_independent_of_block_size(monkeypatch):
    texts = [f"text {number} sooo\n goood, é{number % 7} !!" * (number % 4) for number in range(60)]
    expected = scan_texts(texts)
    monkeypatch.setattr(tokenizer, "_BLOCK_CHARACTERS", 100)
    monkeypatch.setattr(tokenizer, "_BLOCK_CHUNKS", 7)
    assert scan_texts(texts) == expected


@pytest.mark.parametrize(
    ("form", "expected"),
    [("sooooo", "sooo"), ("sooo", "sooo"), ("soo", "soo"), ("!!!!!", "!!!"), ("10000", "10000")],
)
def test_runs_are_truncated_to_three(form, expected):
    assert truncate_runs(form) == expected
