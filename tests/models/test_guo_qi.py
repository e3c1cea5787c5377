from math import log

import numpy as np
import pytest

from nonstd import InputError, classifier

TEXTS = ["lol lol omg", "lol the end", "btw soooo good", "plain words only"]
AUTHORS = ["ann", "ann", "bob", "cy"]


@pytest.mark.parametrize(
    ("method", "ann_divisor", "bob_divisor"),
    [("unification", 2 + 4, 2 + 2), ("unification-balanced", log(2 + 6), log(2 + 4))],
)
def test_unification_scores_equal_m_with_merged_texts(method, ann_divisor, bob_divisor):
    scores = classifier(method).fit(TEXTS, AUTHORS).predict_scores(["LOL sooooooo"])
    expected = [log(2) * log(4) / ann_divisor, log(2) * log(2) / bob_divisor, 0]
    assert scores[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    "method", ["knn-bayes", "unification", "unification-balanced", "frequency"]
)
def test_abstains_without_a_shared_mark(method):
    model = classifier(method).fit(TEXTS * 4, AUTHORS * 4)
    assert model.predict(["plain words", "brb", "", "btw"]).tolist() == [None, None, None, "bob"]
    unmarked = classifier(method).fit(["one text", "another text"], ["ann", "bob"])
    assert unmarked.predict(["lol"]).tolist() == [None]


def test_only_neighbours_with_positive_m_vote():
    model = classifier("knn-bayes", k=4).fit(TEXTS, AUTHORS)
    assert model.predict_scores(["lol btw"])[0] == pytest.approx([2 / 3, 1 / 3, 0])


def test_summed_m_breaks_a_tie_of_votes():
    model = classifier("knn-bayes", k=2).fit(["lol omg brb", "btw"], ["ann", "bob"])
    assert model.predict(["lol btw"]).tolist() == ["bob"]


def test_k_must_be_positive():
    with pytest.raises(InputError, match="at least one neighbour"):
        classifier("knn-bayes", k=0).fit(TEXTS, AUTHORS)


def test_frequency_does_not_truncate_runs():
    assert classifier("frequency").fit(TEXTS, AUTHORS).predict(["sooooooo"]).tolist() == [None]


@pytest.mark.parametrize(
    ("balanced", "primary_stage"), [(True, "unification-balanced"), (False, "unification")]
)
def test_cascade_reports_the_stage_that_answers(balanced, primary_stage):
    texts = ["btw", "plain words only"]
    model = classifier("cascade", balanced=balanced).fit(TEXTS * 4, AUTHORS * 4)
    assert model.predict_stages(texts).tolist() == [primary_stage, "basic-bagging"]
    assert model.predict(texts).tolist() == ["bob", "cy"]


@pytest.mark.parametrize("method", ["knn-bayes", "unification-balanced"])
def test_equal_prior_ignores_class_size(method):
    texts, authors = ["lol there"] * 4 + ["lol here"], ["ann"] * 4 + ["bob"]
    by_frequency = classifier(method).fit(texts, authors).predict_scores(["lol"])[0]
    equal = classifier(method, prior="equal").fit(texts, authors).predict_scores(["lol"])[0]
    assert by_frequency[0] > by_frequency[1]
    assert np.allclose(equal[0], equal[1])
