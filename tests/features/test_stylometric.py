from collections import Counter
from math import log, log2

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk import everygrams

from nonstd.corpus.batch import Batch
from nonstd.corpus.corpus import Corpus
from nonstd.features.stylometric import (
    FEATURE_TABLES,
    build_feature_table,
    compute_basic_statistics,
    compute_family_features,
    compute_style_features,
)
from nonstd.features.words import count_phrases

# 11 words: "the" three times, "cat" twice and six others once.
TEXT = "Dear Mr. Fox, the cat saw the cat.\n\nthe 42 kittens!"


def test_basic_statistics_match_manual_counts():
    assert compute_basic_statistics([TEXT]).iloc[0].tolist() == pytest.approx(
        [51, 2, 31, 3, 11, 8, 4, 3, 1, 36 / 11, 6, 1, 1, 2, 5.5, (34 + 15) / 2, 8, 3]
    )


@pytest.mark.parametrize(
    ("number", "expected"),
    [
        (1, 51),
        (2, 34 / 51),
        (3, 3 / 51),
        (4, 2 / 51),
        (5, 11 / 51),
        (30, 11),
        (32, 8 / 11),
        (33, 1 / 11),
        (34, 9 / 11),
        (35, 6 / 11),
        (36, 1 / 11),
        (37, 1e4 * (9 + 4 + 6 - 11) / 11**2),
        (38, (3 * 2 + 2 * 1) / (11 * 10)),
        (39, 1 / 8),
        (40, 100 * log(11) / (1 - 6 / 8)),
        (41, 11 ** (8**-0.172)),
        (42, -sum(n / 11 * log2(n / 11) for n in (3, 2, 1, 1, 1, 1, 1, 1))),
        (46, 7 / 11),
        (66, 1 / 51),
        (67, 2 / 51),
        (71, 1 / 51),
        (75, 3 / 11),
        (374, 3),
        (375, 2),
        (376, 2),
        (378, 5.5),
        (379, 24.5),
        (381, 0.5),
        (382, 0.5),
        (383, 1 / 3),
        (384, 24.5),
        (385, 1),
        (386, 0),
    ],
)
def test_style_features_by_number_in_the_paper(number, expected):
    assert compute_style_features([TEXT]).iloc[0, number - 1] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "feature", "expected"),
    [
        ("lol that is good", "net abbreviations per word", 1 / 4),
        ("so... no…", "ellipses per character", 2 / 9),
        ("I don’t", "“don't” per word", 1 / 2),
        ("a\tb", "tabs per character", 1 / 3),
        ("50%", "“%” per character", 1 / 3),
        ("floccinaucinihilipilification", "words of 21 or more characters per word", 1),
        ("Cheers, bye", "farewells", 2),
        ("one\r\ntwo\r\n\r\nthree", "paragraphs", 2),
        ("Really?! Yes. !!!", "sentences", 2),
    ],
)
def test_style_features_by_name(text, feature, expected):
    assert compute_style_features([text]).loc[0, feature] == pytest.approx(expected)


def test_families_have_the_papers_sizes_and_distinct_names():
    families = ("lexical", "syntactic", "structural")
    assert [len(compute_family_features(Batch(["x"]), f).names) for f in families] == [64, 309, 13]
    assert compute_style_features(["x"]).columns.nunique() == 386


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.text() | st.sampled_from(["", "word", "?!", " \n"]), min_size=1, max_size=3))
def test_features_are_finite_and_independent_of_other_texts(texts):
    for compute_features in (compute_basic_statistics, compute_style_features):
        values = compute_features(texts).to_numpy()
        assert np.isfinite(values).all()
        assert (values >= 0).all()
        np.testing.assert_allclose(values[-1:], compute_features(texts[-1:]), atol=1e-9)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.lists(st.lists(st.sampled_from(["a", "A", "to", ","]), max_size=6), min_size=1, max_size=4)
)
def test_phrases_are_token_bigrams_and_trigrams(texts):
    counts = count_phrases(Batch(" ".join(tokens) for tokens in texts))
    for tokens, row in zip(texts, counts.matrix.toarray(), strict=True):
        expected = Counter(" ".join(gram).lower() for gram in everygrams(tokens, 2, 3))
        assert {key: n for key, n in zip(counts.keys, row, strict=True) if n} == expected


def test_feature_tables_identify_each_rows_text():
    frame = {"id": ["a", "b"], "author": ["ann", "bob"], "text": ["fine", "lol lol"], "words": "x"}
    corpus = Corpus(pd.DataFrame(frame))
    tables = {name: build_feature_table(corpus, name, label="words") for name in FEATURE_TABLES}
    assert tables["mark-frequencies"].to_numpy().tolist() == [["b", "bob", "x", "lol", 2]]
    assert tables["basic-statistics"]["words"].tolist() == [1, 2]
    assert tables["style-features"].shape == (2, 3 + 386)
    assert tables["content-phrases"].empty


@pytest.mark.slow
def test_long_paragraph_keeps_its_sentences_whole():
    row = compute_basic_statistics(["The cat sat down. " * 3000]).iloc[0]
    assert (row["sentences"], row["words in the shortest sentence"]) == (3000, 4)
