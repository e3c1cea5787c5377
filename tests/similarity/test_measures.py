from collections import Counter
from math import log

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nonstd
from nonstd.similarity.neighbours import Comparison

LN2, LN3 = log(2), log(3)


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("lol", "lol", LN2 * LN2 / 2),
        ("lol lol omg", "lol idk", LN3 * LN2 / 5),
        ("that was sooooo good", "SOOOO good", LN2 * LN2 / 2),
        ("what!!!", "no!!!!!!", LN2 * LN2 / 2),
        ("lol", "omg", 0),
        ("a standard text", "a standard text", 0),
        ("", "", 0),
    ],
)
def test_m_matches_published_definition(a, b, expected):
    assert nonstd.m_similarity(a, b) == pytest.approx(expected)


def test_counts_are_log_scaled():
    numerator = nonstd.m_similarity("lol omg idk", "lol omg idk") * 6
    assert nonstd.m_similarity("lol " * 7, "lol") * 8 == pytest.approx(numerator)


word_lists = st.lists(st.sampled_from(["lol", "omg", "idk", "btw", "house", "garden"]), max_size=12)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=60)
@given(word_lists, word_lists, st.booleans())
def test_m_matches_formula_and_is_symmetric(a, b, balanced):
    counts_a, counts_b = (Counter(word for word in words if len(word) == 3) for words in (a, b))
    mark_count = counts_a.total() + counts_b.total()
    numerator = sum(log(counts_a[word] + 1) * log(counts_b[word] + 1) for word in counts_a)
    expected = numerator / (log(2 + mark_count) if balanced else mark_count or 1)
    for pair in ((a, b), (b, a)):
        m = nonstd.m_similarity(*map(" ".join, pair), balanced=balanced)
        assert m == pytest.approx(expected)


@pytest.fixture
def comparison(build_corpus):
    return Comparison.of(
        build_corpus(
            ann=["lol omg", "lol"],
            bob=["idk btw"],
            cat=["lol omg idk"],
            dan=["btw idk"],
            eve=["hi"],
        )
    )


def test_author_texts_are_pooled_and_terms_sum_to_m(comparison):
    shared = comparison.shared("ann", "cat")
    assert shared[["word", "count_a", "count_b"]].values.tolist() == [["lol", 2, 1], ["omg", 1, 1]]
    assert shared["part"].tolist() == pytest.approx([LN3 * LN2 / 6, LN2 * LN2 / 6])
    assert comparison.table().loc["ann", "cat"] == pytest.approx(shared["part"].sum())
