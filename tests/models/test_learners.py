from collections import Counter
from math import log2

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris

from nonstd.models.baselines.c45 import (
    C45Tree,
    SplitFinder,
    compute_split_gains,
    estimate_leaf_errors,
)
from nonstd.models.baselines.learners import (
    SigmoidNetwork,
    TreeAugmentedBayes,
    build_dependency_tree,
    find_mdl_cut_points,
)

IRIS, SPECIES = load_iris(return_X_y=True)


def compute_entropy(codes):
    return -sum(n / len(codes) * log2(n / len(codes)) for n in Counter(codes).values())


def get_leaves(tree, features):
    return [
        node for node, _ in tree.route_rows(features, np.arange(len(features))) if not node.children
    ]


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(0, 4), min_size=2, max_size=25))
def test_gains_match_the_definition(codes):
    size = len(codes)
    expected = [
        compute_entropy(codes)
        - (index * compute_entropy(codes[:index]) + (size - index) * compute_entropy(codes[index:]))
        / size
        for index in range(1, size)
    ]
    gains = compute_split_gains(np.array(codes * 2), np.repeat([0, 1], size), np.bincount(codes))
    assert gains == pytest.approx([*expected, 0] * 2, abs=1e-7)


def test_gain_ratio_selects_among_features_of_at_least_average_gain():
    codes = np.repeat([0, 1], 50)
    rows = np.arange(100)
    even = (rows < 43) | (rows >= 93)  # gain 0.416, ratio 0.416
    pure = rows < 30  # gain 0.396, ratio 0.449
    weak = (rows < 35) | (rows >= 85)  # gain 0.119, which lowers the average
    assert SplitFinder(np.c_[even, pure, weak] * 1.0, codes, 2).find_best_split(rows) == (1, 0, 1)
    assert SplitFinder(np.c_[even, pure] * 1.0, codes, 2).find_best_split(rows) == (0, 0, 1)


@pytest.mark.parametrize("size", [1, 6, 9])
def test_pure_leaf_error_estimate_matches_the_binomial_limit(size):
    assert estimate_leaf_errors(np.array([size, 0]), 0.25) == pytest.approx(
        size * (1 - 0.25 ** (1 / size))
    )


def test_c45_matches_j48_on_iris():
    tree = C45Tree().fit(IRIS, SPECIES)
    nodes = [node for node, _ in tree.route_rows(IRIS, np.arange(150)) if node.children]
    assert [(node.feature, node.threshold) for node in nodes] == [
        (3, 0.6),
        (3, 1.7),
        (2, 4.9),
        (3, 1.5),
    ]
    assert tree.score(IRIS, SPECIES) == 147 / 150


@pytest.mark.slow
def test_pruning_removes_branches_that_fit_noise():
    rng = np.random.default_rng(0)
    features = rng.integers(0, 2, (400, 8)).astype(float)
    labels = features[:, 0] != (rng.random(400) < 0.1)
    assert len(get_leaves(C45Tree(confidence=None).fit(features, labels), features)) > 20
    assert len(get_leaves(C45Tree().fit(features, labels), features)) == 2


def test_discretisation_matches_weka_on_iris():
    cuts = [find_mdl_cut_points(column, SPECIES).round(2).tolist() for column in IRIS.T]
    assert cuts == [[5.55, 6.15], [2.95, 3.35], [2.45, 4.75], [0.8, 1.75]]


def test_uninformative_feature_is_not_cut():
    assert len(find_mdl_cut_points(np.arange(100.0), np.arange(100) % 2)) == 0


def test_dependency_tree_recovers_a_chain():
    rng = np.random.default_rng(0)
    first = rng.random(2000) < 0.5
    second = first ^ (rng.random(2000) < 0.1)
    third = second ^ (rng.random(2000) < 0.1)
    parents = build_dependency_tree(np.array([first, third, second]) * 1, np.arange(2000) % 2)
    assert parents.tolist() == [-1, 2, 0]


def test_tan_does_not_count_a_duplicated_feature_twice():
    feature = np.repeat([0.0, 1.0, 0.0, 1.0], [80, 20, 20, 80])
    labels = np.repeat([0, 1], 100)
    model = TreeAugmentedBayes().fit(np.column_stack([feature, feature]), labels)
    # Naive Bayes would say 0.64 / (0.64 + 0.04) = 0.94.
    assert model.predict_proba(np.zeros((1, 2)))[0, 0] == pytest.approx(0.8, abs=0.01)


@pytest.mark.slow
def test_network_learns_a_nonlinear_boundary():
    rng = np.random.default_rng(0)
    features = rng.uniform(-1, 1, (300, 6))
    labels = abs(features[:, 0]) > 0.5
    assert SigmoidNetwork().fit(features, labels).score(features, labels) > 0.9


@pytest.mark.slow
def test_network_does_not_saturate_with_many_classes():
    rng = np.random.default_rng(0)
    labels = np.arange(700) % 70
    # Skewed like counts of words: nearly all values lie near the lower end.
    features = rng.exponential(0.3, (70, 18))[labels] + rng.normal(0, 0.03, (700, 18)) - 1
    assert SigmoidNetwork(epochs=100).fit(features, labels).score(features, labels) > 0.3
