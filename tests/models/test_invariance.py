"""Predictions are invariant to row order and class names, and ties are reported."""

import numpy as np
import pytest

import nonstd
from nonstd.corpus.batch import Batch
from nonstd.models.base import find_top_classes
from nonstd.models.registry import METHODS

for_all_methods = pytest.mark.parametrize("name", METHODS)
TEXTS = ["lol that was soooo good", "btw I am late again", "omg, the bus is gone!!!"]
QUESTIONS = ["lol I am late", "soooo good btw", "Nothing odd here.", ""]


@pytest.fixture(scope="module")
def demo():
    corpus = nonstd.read("demo")
    return corpus.take(np.isin(corpus.authors, corpus.author_names[:4]))


def predict_class_set(name, texts, labels, questions=QUESTIONS):
    """Return the predicted classes. Fusion never abstains, so its probabilities are used."""
    model = nonstd.classifier(name).fit(texts, labels)
    if name == "fusion":
        assert set(model.predict(questions)) <= set(labels)
        return set(model.select_classes(model.predict_proba(questions))) - {None}
    return set(model.predict(questions)) - {None}


@pytest.mark.slow
@for_all_methods
@pytest.mark.parametrize(("seed", "prior"), [(0, "frequency"), (1, "equal")])
def test_row_order_and_class_names_change_no_prediction(name, seed, prior, demo):
    rng = np.random.default_rng(seed)
    training_rows, test = np.split(rng.permutation(len(demo)), [50])
    renamed = dict(zip(demo.author_names, rng.permutation(list("dcba")).tolist(), strict=True))

    def fit_and_predict(rows, labels):
        model = nonstd.classifier(name, prior=prior).fit(demo.texts.take(rows), labels)
        return model.predict(demo.texts.take(test)).tolist()

    expected = fit_and_predict(np.sort(training_rows), demo.authors[np.sort(training_rows)])
    predictions = fit_and_predict(training_rows, [*map(renamed.get, demo.authors[training_rows])])
    assert predictions == [*map(renamed.get, expected)]


@pytest.mark.slow
@for_all_methods
def test_classes_with_identical_texts_are_never_predicted(name):
    assert predict_class_set(name, TEXTS * 3, ["ann"] * 6 + ["bob"] * 3) == set()
    texts = [*TEXTS, *TEXTS, "Dear Sir, I write to complain.", "Yours faithfully."]
    assert predict_class_set(name, texts, ["ann"] * 3 + ["bob"] * 3 + ["cy"] * 2) <= {"cy"}


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in METHODS if name != "delta"])
def test_blank_classes_are_never_predicted(name):
    assert predict_class_set(name, ["", " ", "", "\n"], ["ann", "ann", "ann", "bob"]) == set()
    assert "bob" not in predict_class_set(name, [*TEXTS, "", " "], ["ann"] * 3 + ["bob"] * 2)


@pytest.mark.parametrize("name", ["knn-bayes", "unification", "unification-balanced"])
def test_equal_m_is_a_tie(name):
    model = nonstd.classifier(name).fit(["lol and then", "so be it btw"], ["ann", "bob"])
    assert find_top_classes(model.predict_scores(["lol btw"])).tolist() == [[True, True]]
    assert model.predict(["lol btw", "lol"]).tolist() == [None, "ann"]


def test_neighbours_tied_for_the_kth_rank_share_its_vote():
    model = nonstd.classifier("knn-bayes", k=2).fit(["lol lol", "lol a", "lol b"], list("xyz"))
    assert model.compute_votes(["lol lol"]).tolist() == [[1, 0.5, 0.5]]


def test_cascade_passes_a_tie_of_m_to_its_fallback():
    model = nonstd.classifier("cascade").fit(["lol and then", "so be it btw"], ["ann", "bob"])
    assert model.predict_stages(["lol btw"]).tolist() == ["basic-bagging"]


@pytest.mark.slow
def test_predict_breaks_ties_between_tree_votes(demo):
    model = nonstd.classifier("basic-bagging").fit(demo.texts[::5], demo.authors[::5])
    test = Batch(demo.texts[1:])
    is_top, predictions = find_top_classes(model.predict_scores(test)), model.predict(test)
    assert (is_top.sum(axis=1) > 1).any()
    assert is_top[np.arange(len(test)), np.searchsorted(model.classes_, predictions)].all()
