"""Fusion's closed-form scores, compared with refitting and with scikit-learn."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.kernel_ridge import KernelRidge

import nonstd
from nonstd.features.counts import FeatureCounts, compute_column_products
from nonstd.features.ngrams import count_occurrences, encode_code_points, extract_ngrams
from nonstd.features.tfidf import TfidfModel
from nonstd.models.fusion.naive_bayes import NaiveBayesScorer
from nonstd.models.fusion.scorers import (
    CentroidScorer,
    KernelRidgeScorer,
    TrainingLabels,
    extract_features,
)
from nonstd.models.fusion.stacking import ChoiceSample, ConfusionModel, fit_conditional_logit

TEXTS = nonstd.read("demo").texts.take(range(18))
ROWS = np.arange(18)
CODES = ROWS % 3
GROUPS = {"singletons": ROWS, "grouped": np.r_[0, 0, 0, 1, 2, 3, 1, 4:15], "classes": CODES}
SCORERS = {
    "ridge": partial(KernelRidgeScorer, view_weights={"characters": 0.6, "words": 0.4}),
    "bayes": partial(NaiveBayesScorer, view="characters"),
    "rare": partial(NaiveBayesScorer, view="characters", frequency_range=(1, 3)),
    "common": partial(
        NaiveBayesScorer, view="characters", frequency_range=(4, 99), max_ngram_length=2
    ),
    "centroid": CentroidScorer,
}


@pytest.fixture(scope="module")
def training():
    return extract_features(TEXTS, None)


def build_labels(*fit_masks):
    return TrainingLabels(CODES, np.array([np.ones(18, bool), *fit_masks]))


def count_characters(texts):
    return count_occurrences(extract_ngrams(encode_code_points(texts), 1), len(texts))


def test_cosines_match_scikit_learn_tfidf():
    rows = TfidfVectorizer(analyzer=list, sublinear_tf=True).fit_transform(TEXTS)
    vectors = TfidfModel(count_characters(TEXTS).downcast_counts()).compute_vectors()
    for products in compute_column_products(vectors), compute_column_products(vectors, vectors):
        np.testing.assert_allclose(products, (rows @ rows.T).toarray(), atol=1e-5)


def test_ridge_matches_scikit_learn_kernel_ridge(training):
    counts = count_characters(TEXTS)
    shared = np.flatnonzero(counts.document_frequency > 1)
    views = {"letters": FeatureCounts(counts.matrix[:, shared], counts.keys[shared])}
    training = replace(training, views=views, lengths=np.full(18, 80))
    vectors = TfidfModel(views["letters"]).compute_vectors().toarray()
    kernel, is_train = vectors.T @ vectors + 1, ROWS > 3
    targets = np.eye(3)[CODES[is_train]]
    reference = KernelRidge(alpha=0.02 + 5 / 100, kernel="precomputed")
    reference.fit(kernel[np.ix_(is_train, is_train)], targets - targets.mean(axis=0))
    actual = KernelRidgeScorer(training, build_labels(is_train), {"letters": 1}).compute_scores(
        training, slice(1, None)
    )
    np.testing.assert_allclose(actual[0, :4], reference.predict(kernel[:4, is_train]), atol=1e-4)


def test_naive_bayes_matches_manual_calculation(training):
    def build_features(texts):
        return replace(training, views={"letters": count_characters(texts)})

    labels = TrainingLabels(np.array([0, 1]), np.ones((1, 2), bool))
    model = NaiveBayesScorer(build_features(["ab", "bc"]), labels, "letters", smoothing=1)
    # With a = 1/2 and even classes, "a" is all the first's and "b" is half each's.
    expected = 0.25 * np.log([1.5, 0.5]) / np.sqrt(2 + 1)
    np.testing.assert_allclose(
        model.compute_scores(build_features(["ab"]), slice(1))[0, 0], expected, 1e-5
    )


@pytest.mark.parametrize("rows", [ROWS, ROWS[[1, 6, 9]]], ids=["all", "subset"])
@pytest.mark.parametrize("groups", GROUPS.values(), ids=GROUPS)
@pytest.mark.parametrize("scorer", SCORERS.values(), ids=SCORERS)
def test_held_out_scores_equal_refitting_without_the_group(scorer, groups, rows, training):
    model = scorer(training, build_labels(*(groups != groups[row] for row in rows)))
    refitted = model.compute_scores(training, slice(1, None))[np.arange(len(rows)), rows]
    # The ridge's closed form centres its targets once, on all the texts.
    tolerance = 0.02 if scorer is SCORERS["ridge"] else 1e-4
    np.testing.assert_allclose(
        model.compute_held_out_scores(groups, rows), refitted, atol=tolerance
    )


@pytest.mark.parametrize("name", ["bayes", "rare", "common"])
def test_naive_bayes_fit_on_a_subset_ignores_other_texts(name, training):
    is_train = ROWS > 4
    reference = TrainingLabels(CODES[is_train], np.ones((1, 13), bool))
    expected = SCORERS[name](
        extract_features(TEXTS.take(is_train), None), reference
    ).compute_scores(training, slice(1))
    actual = SCORERS[name](training, build_labels(is_train)).compute_scores(
        training, slice(1, None)
    )
    np.testing.assert_allclose(actual[:, :5], expected[:, :5], atol=1e-5)


@pytest.mark.parametrize("groups", [GROUPS["singletons"], GROUPS["grouped"]])
def test_empty_view_does_not_leak_the_held_out_class(groups, training):
    empty = replace(
        training, views={"nothing": count_characters([""] * 18)}, lengths=np.full(18, 80)
    )
    assert (
        np.abs(
            KernelRidgeScorer(empty, build_labels(), {"nothing": 1}).compute_held_out_scores(
                groups, ROWS
            )
        ).max()
        < 0.005
    )


def test_confusion_model_matches_manual_calculation():
    # Texts of class 0 also score for class 1, and never for 2.
    scores = np.repeat([[1.0, 0.6, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]], 50, axis=0)
    confusion = ConfusionModel(scores, np.repeat([0, 1, 2], 50), np.arange(150))
    # Class 0's centred scores are ±0.3, halved by shrinkage; the mean margin is (0.7 + 1 + 1) / 3.
    expected = (np.array([0.15, -0.15]) - 0.15**2) / 0.9
    np.testing.assert_allclose(confusion.compute_scores(np.eye(3)[1:])[:, 0], expected)


def test_conditional_logit_recovers_odds_of_three_to_one():
    sample = ChoiceSample(
        np.tile(np.float32([1, 0]), (1, 4, 1)), np.array([0, 0, 0, 1]), np.full(4, 100)
    )
    weights, precision = fit_conditional_logit([sample], np.zeros(1), np.full((1, 1), 1e-6))
    assert weights[0] == pytest.approx(np.log(3), abs=0.01)
    assert precision[0, 0] == pytest.approx(400 * 0.75 * 0.25, rel=0.01)
