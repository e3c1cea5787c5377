import re
from math import log

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from nonstd import InputError
from nonstd.corpus.corpus import Corpus
from nonstd.features.concordance import find_uses
from nonstd.features.keyness import key_words


def create_corpus(*rows):
    frame = pd.DataFrame(rows, columns=["author", "text", "date", "team"][: len(rows[0])])
    return Corpus(frame.assign(id=[str(number) for number in frame.index]))


POSTS = create_corpus(
    ("ann", "We could of been there. Why? f**k :| :D", "2024-01-05", "red"),
    ("ann", "definately not, while we could", "2024-03-02", "red"),
    ("bob", "have been; could have  been, whilst definitely soooo", "2024-03-20", "red"),
    ("cat", "a zoo", "2024-12-01", "blue"),
    ("cat", "we", None, "blue"),
)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("COULD OF", ["could of"]),
        ("could * been", ["could of been", "could have  been"]),
        ("defin*", ["definately", "definitely"]),
        ("*ly not", ["definately not"]),
        ("while|whilst", ["while", "whilst"]),
        ("while | whilst", ["while", "whilst"]),
        ("could of|could have", ["could of", "could have"]),
        ("of been|have been", ["of been", "have been", "have  been"]),
        ("could of|have been", ["could of been", "could have  been"]),
        ("a zoo | whil* we", ["while we", "a zoo"]),
        ("could | could of", ["could of", "could", "could"]),
        ('"could of"', ["could of"]),
        ("“could of”|“a zoo”", ["could of", "a zoo"]),
        ("'a zoo'", ["a zoo"]),
        ("f**k :| :D", ["f**k :| :D"]),
        ("why?", ["Why?"]),
        ("been, whil*", ["been, whilst"]),
        ("*ooo", ["soooo"]),
        ("f**k", ["f**k"]),
        (":|", [":|"]),
        (":D", [":D"]),
        ("could have", ["could have"]),  # and not across two texts
        ("* we", ["while we"]),
        ("", []),
        ("[a-z]", []),
    ],
)
def test_query_matches(query, expected):
    assert find_uses(POSTS, query).in_context()["word"].tolist() == expected


def test_invisible_character_does_not_break_wildcards():
    assert len(find_uses(create_corpus(("ann", "going \u200b home")), "*ing")) == 1


def test_spellings_are_counted_by_run_length():
    matches = find_uses(create_corpus(("ann", "sooo soooo"), ("bob", "SOOO sooooo so")), "soooo")
    assert matches.count_spellings().to_dict() == {"sooo": 2, "soooo": 1, "sooooo": 1}
    assert matches.select_spelling("SOOOO").in_context()["word"].tolist() == ["soooo"]


def test_star_is_literal_without_wildcards():
    corpus = create_corpus(("ann", "oh f*ck, fuck * it"))
    assert [len(find_uses(corpus, "f*ck", wildcards=wildcards)) for wildcards in (True, False)] == [
        2,
        1,
    ]
    assert len(find_uses(corpus, "*", wildcards=False)) == 1


@pytest.mark.parametrize("query", ["*", "* *", "a " * 51, None])
def test_invalid_query_raises(query):
    with pytest.raises(InputError):
        find_uses(POSTS, query)


WORDS = st.lists(st.sampled_from(["a", "ab", "ba", "bab"]), max_size=6).map(" ".join)


@pytest.mark.slow
@given(st.lists(WORDS, min_size=1, max_size=3), st.sampled_from(["a", "*b", "b*b", "*", "a|ba"]))
@settings(derandomize=True, deadline=None, max_examples=40)
def test_phrase_matches_agree_with_a_regular_expression(texts, term):
    pattern = re.compile(rf"(?=\bab ({term.replace('*', '[ab]*')})\b)")
    matches = find_uses(create_corpus(*(("ann", text) for text in texts)), f"ab {term}")
    expected = [(row, m.start()) for row, text in enumerate(texts) for m in pattern.finditer(text)]
    assert list(zip(matches.rows, matches.starts, strict=True)) == expected


def test_phrase_is_marked_if_any_token_is():
    assert find_uses(POSTS, "could * been").is_marked.tolist() == [True, False]


def test_sorting_starts_at_the_match_and_stops_at_the_text_boundary():
    corpus = create_corpus(("a", "z B x c"), ("a", "a b x a z"), ("a", "x a b"), ("a", "z a x"))
    matches = find_uses(corpus, "x")
    assert matches.sorted("left").rows.tolist() == [2, 3, 1, 0]
    assert matches.sorted("right").rows.tolist() == [3, 2, 1, 0]


def test_rates_include_authors_without_matches():
    matches = find_uses(POSTS, "we")
    assert matches.rates().values.tolist() == [
        ["cat", 1, 1, 3, 1000 / 3],
        ["ann", 2, 2, 14, 2000 / 14],
        ["bob", 0, 0, 8, 0],
    ]
    assert matches.rates("team")["rate"].tolist() == [1000 / 3, 2000 / 22]
    assert len(matches.select_author("ann")) == 2


def test_rates_over_time_omit_periods_without_texts():
    matches = find_uses(POSTS, "we")
    months = matches.over_time()
    assert months["date"].dt.strftime("%m-%d").tolist() == ["01-01", "03-01", "12-01"]
    assert months["rate"].tolist() == [1000 / 9, 1000 / 13, 0]
    assert matches.over_time("ann")["rate"].tolist() == [1000 / 9, 1000 / 5]
    assert find_uses(create_corpus(("ann", "we")), "we").over_time().empty


ESSAYS = create_corpus(
    ("ham", "upon " * 12 + "the " * 38, None, "ny"),
    ("jay", "Upon " * 6 + "the " * 44, None, "ny"),
    ("mad", "upon " + "whilst " * 9 + "the " * 190, None, "va"),
)


def test_key_words_report_log_likelihood_and_log_ratio():
    words = key_words(ESSAYS, ["ham", "jay"], "mad").set_index("word")
    table = [[18, 82], [1, 199]]
    g2 = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    assert words.loc["upon"].tolist() == pytest.approx([g2, log(36, 2), 18, 180, 2, 1, 5, 1])
    assert words.index[0] == "upon"
    assert words.loc["whilst", "log ratio"] == pytest.approx(log(0.5 / 100 / (9 / 200), 2))


def test_key_words_by_column_equal_key_words_by_author():
    by_name = key_words(ESSAYS, ["ham", "jay"], "mad")
    assert key_words(ESSAYS, "ny", by="team").equals(by_name)
    assert key_words(ESSAYS, "ham", "jay").empty


@pytest.mark.parametrize("sides", [("ham", "ham"), ("nobody",), (["ham", "jay", "mad"],), ([],)])
def test_invalid_key_word_sets_raise(sides):
    with pytest.raises(InputError):
        key_words(ESSAYS, *sides)
