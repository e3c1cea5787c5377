import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone

import nonstd
from nonstd.corpus.batch import Batch
from nonstd.models.base import sample_training_rows
from nonstd.models.registry import METHODS, find_method

EDGE_CASE_TEXTS = ["", "   ", "word", "?!...", "😀", "你好", "a" * 500, "\n\n"]


@pytest.fixture(scope="module")
def demo():
    corpus = nonstd.read("demo")
    return corpus.take(np.isin(corpus.authors, corpus.author_names[:3]))


@pytest.mark.slow
def test_registry_import_does_not_load_scikit_learn():
    code = "import sys, nonstd.models.registry; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_unknown_method_error_lists_valid_names():
    with pytest.raises(nonstd.InputError, match="knn-bayes"):
        nonstd.classifier("knn")


@pytest.mark.parametrize("name", METHODS)
def test_entry_builds_a_matching_estimator(name):
    model = clone(nonstd.classifier(name, seed=3, settings=nonstd.Settings()))
    assert (find_method(model).name, model.seed) == (name, 3)


@pytest.mark.slow
@pytest.mark.parametrize("name", METHODS)
def test_method_does_not_leak_test_texts_from_a_shared_batch(name, demo):
    train, test = np.arange(0, len(demo), 2), np.arange(1, len(demo), 2)
    batch = Batch([*demo.texts, *EDGE_CASE_TEXTS])
    shared_model = nonstd.classifier(name).fit(batch.take(train), demo.authors[train])
    isolated_model = nonstd.classifier(name).fit(list(batch.take(train)), demo.authors[train])
    isolated_model = pickle.loads(pickle.dumps(isolated_model))
    scores = shared_model.predict_scores(batch.take(test))
    np.testing.assert_allclose(
        isolated_model.predict_scores(list(batch.take(test))), scores, atol=1e-4
    )
    answered = test[~np.isnan(scores[:, 0])]
    assert shared_model.score(batch.take(answered), demo.authors[answered]) > 0.4  # chance is 1/3


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in METHODS if name != "delta"])
@pytest.mark.parametrize(
    ("texts", "labels"),
    [(EDGE_CASE_TEXTS, [0, 1] * 4), (["", ""], ["ann", "bob"]), (["lol", "hi"], ["ann", "ann"])],
)
def test_edge_case_texts_and_classes_do_not_raise(name, texts, labels):
    predictions = nonstd.classifier(name).fit(texts, labels).predict([*EDGE_CASE_TEXTS, "lol"])
    assert len(predictions) == len(EDGE_CASE_TEXTS) + 1
    assert set(predictions) <= {*labels, None}


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in METHODS if METHODS[name].max_texts])
def test_too_many_texts_raise(name):
    size = METHODS[name].max_texts + 2
    with pytest.raises(nonstd.InputError, match=f"{name}.*{size:,}"):
        nonstd.classifier(name).fit(["a", "b"] * (size // 2), [0, 1] * (size // 2))


def test_equal_prior_undersamples_to_balanced_classes():
    codes = np.repeat([0, 1, 2], [100, 10, 30])
    assert np.bincount(codes[sample_training_rows(codes, "equal", 0)]).tolist() == [10, 10, 10]
    assert len(sample_training_rows(codes, "frequency", 0)) == 140


def test_content_phrases_need_more_than_ten_training_occurrences():
    batch = Batch(["red fox"] * 11 + ["old dog"] * 15)
    model = nonstd.classifier("style-bayes").fit(batch.take(range(21)), [0] * 11 + [1] * 10)
    assert model.phrases_.tolist() == ["red fox"]
