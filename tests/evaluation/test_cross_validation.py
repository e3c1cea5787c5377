import threading

import msgspec
import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import f1_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import nonstd
from nonstd.evaluation.cross_validation import cross_validate, evaluate_corpus
from nonstd.evaluation.metrics import Evaluation
from nonstd.evaluation.splitters import CrossValidationDataset
from nonstd.models.baselines.guo_qi import UnificationClassifier
from nonstd.progress import check_cancellation, use_progress_listener


@pytest.fixture(scope="module")
def demo():
    return nonstd.read("demo")


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fusion", "knn-bayes", "cascade"])
def test_predictions_equal_refitting_on_each_fold(method, demo):
    result = nonstd.evaluate(demo.texts, demo.authors, method, folds=3, shuffle=True)
    texts, folds = np.array(list(demo.texts), dtype=object), np.array(result.test_folds)
    for fold in range(3):
        model = nonstd.classifier(method).fit(texts[folds != fold], demo.authors[folds != fold])
        expected = model.predict(texts[folds == fold]).tolist()
        assert np.array(result.predictions, dtype=object)[folds == fold].tolist() == expected
    assert (result.confidences is not None) == (method == "fusion")
    assert (result.stages is not None) == (method == "cascade")
    assert msgspec.json.decode(msgspec.json.encode(result), type=Evaluation) == result


def test_abstention_counts_as_an_error():
    texts = ["lol a", "lol b", "lol c", "plain d", "btw e", "btw f", "btw g", "plain h"]
    result = nonstd.evaluate(texts, list("aaaabbbb"), "unification", folds=4)
    assert result.predictions == ["a", "a", "a", None, "b", "b", "b", None]
    assert (result.accuracy, result.validity, result.valid_accuracy) == (0.75, 0.75, 1)


def test_valid_accuracy_is_none_without_answers():
    result = nonstd.evaluate(["one", "two", "three", "four"], list("aabb"), "unification")
    assert (result.accuracy, result.valid_accuracy) == (0, None)


@pytest.mark.slow
def test_any_estimator_and_integer_labels_are_accepted(demo):
    model = make_pipeline(CountVectorizer(), MultinomialNB())
    result = nonstd.evaluate(demo.texts, demo.author_codes, model, folds=3)
    assert {type(label) for label in result.labels + result.predictions} == {int}
    expected = f1_score(result.labels, result.predictions, average="macro")
    assert result.macro_f1 == pytest.approx(expected)


def test_unlabelled_texts_and_small_classes_are_reported():
    texts = [f"lol {n}" for n in range(5)] + ["who", "btw"]
    labels = [*"aaaaa", None, "rare"]
    result = nonstd.evaluate(texts, labels, "basic-svm", folds=3)
    assert (result.rows, result.predictions[-1]) == ([0, 1, 2, 3, 4, 6], "a")
    dataset = CrossValidationDataset.from_texts(texts, labels, folds=3)
    assert dataset.unlabelled_count == 1
    assert dataset.small_classes.tolist() == dataset.untrained_classes.tolist() == ["rare"]
    assert result.notes == dataset.notes


@pytest.mark.slow
def test_settings_are_passed_to_the_method(demo):
    no_categories = nonstd.Settings(categories=frozenset())
    assert evaluate_corpus(demo, "unification", settings=no_categories).validity == 0


def test_size_limit_raises_before_any_work():
    dataset = CrossValidationDataset.from_texts(
        [f"text {n}" for n in range(404)], np.arange(404) // 2
    )
    progress_events = []
    with (
        use_progress_listener(lambda *event: progress_events.append(event)),
        pytest.raises(nonstd.InputError, match="200"),
    ):
        cross_validate(dataset, "style-svm")
    assert not progress_events


@pytest.mark.slow
def test_cancellation_reaches_a_running_fold(demo):
    started = threading.Event()

    class CancelledError(Exception):
        pass

    class InterruptedClassifier(UnificationClassifier):
        def _learn(self, *_):
            started.set()
            check_cancellation()
            raise AssertionError("The fold was not cancelled.")

    def cancel_once_started(*_):
        if started.is_set():
            raise CancelledError

    with use_progress_listener(cancel_once_started), pytest.raises(CancelledError):
        evaluate_corpus(demo, InterruptedClassifier())
