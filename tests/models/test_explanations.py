from math import log

import numpy as np
import pytest

from nonstd import classifier
from nonstd.features.views import SpanContributions
from nonstd.models.base import explain_by_ablation


@pytest.mark.parametrize("method", ["unification", "knn-bayes"])
def test_mark_weights_are_terms_of_m(method):
    model = classifier(method).fit(["lol lol omg", "btw"], ["ann", "bob"])
    (result,) = model.explain(["LOL and btw"], 0, 1)
    assert (result.basis, result.starts.tolist(), result.ends.tolist()) == (
        "marks",
        [0, 8],
        [3, 11],
    )
    assert result.weights == pytest.approx([log(2) * log(3) / 5, -log(2) * log(2) / 3])


def test_cascade_explains_with_the_stage_that_answers():
    model = classifier("cascade").fit(["lol lol omg", "btw"], ["ann", "bob"])
    result = model.explain(["lol", "plain words", ""], 0, 1)
    assert [explanation.basis for explanation in result] == ["marks", "removal", "removal"]


def test_ablation_finds_the_decisive_word():
    result = explain_by_ablation(
        lambda texts: np.array([[t.count("x"), 0] for t in texts]), "a xx b", 0, 1
    )
    assert result.to_character_weights(6).tolist() == [0, 0, 1, 1, 0, 0]


def test_overlapping_span_weights_add_up():
    result = SpanContributions(
        np.array([0, 1]), np.array([2, 3]), np.array([2.0, -4.0]), "features"
    )
    assert result.to_character_weights(4).tolist() == [1, -1, -2, 0]
