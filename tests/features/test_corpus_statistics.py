from math import sqrt

import pytest

from nonstd import Settings
from nonstd.features.choices import choice_table, spelling_choices
from nonstd.features.concordance import find_uses
from nonstd.features.profiles import category_rates, distinctive_words
from nonstd.features.statistics import corpus_statistics


@pytest.fixture
def corpus(build_corpus):
    return build_corpus(
        ann=["lol are u there", "I am gonna see you soon, lol!!!"],
        bob=["Are you going to come? You said so", "that is soooo far", "I am going"],
        cat=["to be fair it was SOOOOOO cold"],
    )


def test_author_n_pools_counts(corpus):
    statistics = corpus_statistics(corpus)
    assert statistics.authors[["author", "words", "marks"]].values.tolist() == [
        ["ann", 12, 5],
        ["cat", 7, 1],
        ["bob", 15, 1],
    ]
    assert statistics.authors["N"].tolist() == pytest.approx([5 / 12, 1 / 7, 1 / 15])
    assert statistics.n == pytest.approx(7 / 34)
    assert statistics.spread["share above 0"].tolist() == pytest.approx([1, 4 / 6])


def test_types_are_counted_untruncated_and_by_frequency_band(corpus):
    statistics = corpus_statistics(corpus)
    assert statistics.words.iloc[0][["word", "uses", "texts", "authors"]].tolist() == [
        "lol",
        2,
        2,
        1,
    ]
    counts = statistics.types[["types", "occurrences"]].values.tolist()
    assert counts == [[6, 7], [5, 6], [5, 5], [1, 2], [0, 0], [0, 0]]


def test_ruling_changes_n(corpus):
    statistics = corpus_statistics(corpus, Settings(rulings={"lol": "standard"}))
    assert statistics.n == pytest.approx(5 / 34)


def test_search_ignores_case_and_run_length(corpus):
    lines = find_uses(corpus, "sooooo").in_context()
    assert lines[["author", "before", "word", "after", "marked"]].values.tolist() == [
        ["bob", "that is ", "soooo", " far", True],
        ["cat", "to be fair it was ", "SOOOOOO", " cold", True],
    ]
    counts = find_uses(corpus, "YOU").count_by_author()
    assert counts.values.tolist() == [["bob", 2, 0, 1], ["ann", 1, 0, 1]]
    assert find_uses(corpus, "absent").in_context().empty


def test_choice_table_counts_the_standard_spelling(corpus):
    assert spelling_choices(corpus)["you"] == ["u"]
    table = choice_table(corpus, "you", ["u"])
    assert table.to_dict("index") == {"ann": {"you": 1, "u": 1}, "bob": {"you": 2, "u": 0}}


def test_standard_phrase_does_not_span_two_texts(corpus):
    assert choice_table(corpus, "going to", ["gonna"])["going to"].to_dict() == {"ann": 0, "bob": 1}


def test_category_rates_are_per_thousand_words(corpus):
    assert category_rates(corpus).loc["Lengthening"].tolist() == pytest.approx(
        [0, 1000 / 15, 1000 / 7]
    )


def test_habit_outranks_single_use_and_burst(build_corpus):
    corpus = build_corpus(
        ann=["lol yes"] * 8 + ["btw yes", "omg " * 10],
        bob=["lol yes"] + ["oh yes"] * 41,
    )
    words = distinctive_words(corpus, "ann")
    assert words["word"].tolist() == ["lol", "omg", "btw"]
    # Ann wrote 28 of 112 words, so the expected count is a quarter of the nine uses.
    assert words["strength"][0] == pytest.approx(2 * (sqrt(8 + 1) - sqrt(9 / 4 + 1)))


@pytest.mark.slow
def test_author_without_scored_text_has_nan_n(build_corpus):
    german = "Ich habe gestern mit meiner Mutter gesprochen, aber sie wollte nicht kommen."
    corpus = build_corpus(anke=[german], bob=["lol yes"], cat=["lol ok yes no"], dot=["..."])
    statistics = corpus_statistics(corpus)
    assert statistics.authors["author"].tolist() == ["bob", "cat", "anke", "dot"]
    assert statistics.authors["N"].isna().tolist() == [False, False, True, True]
    spread = statistics.spread.iloc[0]
    assert spread[["mean", "lowest", "share above 0"]].tolist() == [(1 / 2 + 1 / 4) / 2, 1 / 4, 1]
    assert category_rates(corpus).loc["Abbreviation"].mean() == (500 + 250) / 2


def test_confused_word_counts_for_its_contextual_form(build_corpus):
    corpus = build_corpus(
        ann=["they left there coats", "I think there not going", "their is a way"]
    )
    assert spelling_choices(corpus)["their"] == ["there"]
    assert choice_table(corpus, "their", ["there"]).loc["ann"].tolist() == [0, 1]
