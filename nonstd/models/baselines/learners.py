"""Guo and Qi's Weka learners, with Weka's defaults, where scikit-learn has no equivalent."""

from itertools import combinations
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.special import expit, softmax
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import gen_batches

from nonstd.models.baselines.base import ProbabilisticLearner
from nonstd.models.baselines.c45 import GAIN_DECIMALS, compute_nlogn, compute_split_gains
from nonstd.progress import track_progress

# Summing too many gradients saturates the sigmoids, and sooner for a wider hidden layer.
_MAX_BATCH_SIZE, _MAX_BATCH_ACTIVATIONS = 32, 384


class BaggedTrees(ProbabilisticLearner):
    """Unpruned entropy trees, each fitted on a bootstrap sample.

    scikit-learn's BaggingClassifier resets the process's warning filters around each tree, which
    is unsafe while other folds run in other threads.
    """

    def __init__(self, tree_count: int = 10, seed: int = 0) -> None:
        self.tree_count = tree_count
        self.seed = seed

    def fit(self, features: np.ndarray | sparse.csr_array, labels: np.ndarray) -> Self:
        rng, row_count = np.random.default_rng(self.seed), len(labels)
        self.trees_ = []
        for _ in range(self.tree_count):
            tree = DecisionTreeClassifier(criterion="entropy", random_state=rng.integers(2**31))
            weights = np.bincount(rng.integers(row_count, size=row_count), minlength=row_count)
            self.trees_.append(tree.fit(features, labels, weights))
        self.classes_ = self.trees_[0].classes_
        return self

    def predict_proba(self, features: np.ndarray | sparse.csr_array) -> np.ndarray:
        return np.mean([tree.predict_proba(features) for tree in self.trees_], axis=0)


class SigmoidNetwork(ProbabilisticLearner):
    """A multilayer perceptron with sigmoid units, squared error and momentum.

    It has one hidden layer of (feature_count + class_count) / 2 units, and expects features in
    [-1, 1]. `batch_size=1` updates after each row, as Weka does. The default sums the gradients of
    several rows, which is many times faster. scikit-learn's MLPClassifier uses cross-entropy, under
    which the paper's learning rate would not carry over.
    """

    def __init__(
        self,
        learning_rate: float = 0.3,
        momentum: float = 0.2,
        epochs: int = 500,
        batch_size: int | None = None,
        seed: int = 0,
    ) -> None:
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.epochs = epochs
        self.batch_size = batch_size
        self.seed = seed

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        self.classes_, codes = np.unique(labels, return_inverse=True)
        feature_count, class_count = features.shape[1], len(self.classes_)
        unit_count = (feature_count + class_count) // 2
        rng = np.random.default_rng(self.seed)
        self.hidden_weights_ = rng.uniform(-0.05, 0.05, (feature_count + 1, unit_count))
        self.output_weights_ = rng.uniform(-0.05, 0.05, (unit_count + 1, class_count))
        order = rng.permutation(len(codes))
        inputs, targets = _append_bias(features[order]), np.eye(class_count)[codes[order]]
        default_batch_size = max(1, min(_MAX_BATCH_SIZE, _MAX_BATCH_ACTIVATIONS // unit_count))
        batches = [
            (inputs[rows], targets[rows], _append_bias(np.zeros((len(inputs[rows]), unit_count))))
            for rows in gen_batches(len(codes), self.batch_size or default_batch_size)
        ]
        hidden_step = np.zeros_like(self.hidden_weights_)
        output_step = np.zeros_like(self.output_weights_)
        for _ in track_progress(range(self.epochs), "Training the network", self.epochs):
            for batch_inputs, batch_targets, biased_hidden in batches:
                biased_hidden[:, :-1] = hidden = expit(batch_inputs.dot(self.hidden_weights_))
                output = expit(biased_hidden.dot(self.output_weights_))
                output_delta = self.learning_rate * (batch_targets - output) * output * (1 - output)
                hidden_delta = output_delta.dot(self.output_weights_[:-1].T) * hidden * (1 - hidden)
                output_step = self.momentum * output_step + biased_hidden.T.dot(output_delta)
                hidden_step = self.momentum * hidden_step + batch_inputs.T.dot(hidden_delta)
                self.output_weights_ += output_step
                self.hidden_weights_ += hidden_step
        return self

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        hidden = expit(_append_bias(features) @ self.hidden_weights_)
        output = expit(_append_bias(hidden) @ self.output_weights_)
        return output / output.sum(axis=1, keepdims=True)


class TreeAugmentedBayes(ProbabilisticLearner):
    """Tree-augmented naive Bayes (TAN) on MDL-discretised features.

    Each feature depends on the class and on at most one parent feature. The parents form the
    maximum spanning tree of conditional mutual information. `alpha` is the pseudo-count.
    """

    def __init__(self, alpha: float = 0.5) -> None:
        self.alpha = alpha

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self.cut_points_ = [find_mdl_cut_points(column, codes) for column in features.T]
        bins = self._discretize_features(features)
        self.parents_ = build_dependency_tree(bins, codes)
        self.log_prior_ = self._estimate_log_probabilities(np.bincount(codes))
        self.log_tables_ = [
            self._estimate_log_probabilities(_count_joint(codes, parent, child))
            for parent, child in zip(self._get_parent_bins(bins), bins, strict=True)
        ]
        return self

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        bins = self._discretize_features(features)
        factors = zip(self.log_tables_, self._get_parent_bins(bins), bins, strict=True)
        log_likelihoods = sum(table[:, parent, child].T for table, parent, child in factors)
        return softmax(self.log_prior_ + log_likelihoods, axis=1)

    def _discretize_features(self, features: np.ndarray) -> np.ndarray:
        """Return bin indices of shape (feature_count, row_count)."""
        columns = zip(self.cut_points_, features.T, strict=True)
        return np.array([np.searchsorted(cut_points, values) for cut_points, values in columns])

    def _get_parent_bins(self, bins: np.ndarray) -> np.ndarray:
        return np.where(self.parents_[:, None] >= 0, bins[self.parents_], 0)

    def _estimate_log_probabilities(self, counts: np.ndarray) -> np.ndarray:
        smoothed = counts + self.alpha
        return np.log(smoothed / smoothed.sum(axis=-1, keepdims=True))


def find_mdl_cut_points(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Split `values` recursively at the highest information gain while it exceeds the MDL cost."""
    order = np.argsort(values)
    stack, cut_points = [(values[order], codes[order])], []
    while stack:
        values, codes = stack.pop()
        can_cut = values[:-1] < values[1:]
        if not can_cut.any():
            continue
        gains = compute_split_gains(codes, np.zeros_like(codes), np.bincount(codes))
        gains = np.where(can_cut, gains[:-1], -1)
        index = int(gains.argmax()) + 1
        class_count = len(np.unique(codes))
        delta = np.log2(float(3**class_count - 2)) if class_count < 30 else class_count * np.log2(3)
        delta += (
            _compute_class_cost(codes[:index])
            + _compute_class_cost(codes[index:])
            - _compute_class_cost(codes)
        )
        if gains.max() > (np.log2(len(codes) - 1) + delta) / len(codes):
            cut_points.append((values[index - 1] + values[index]) / 2)
            stack += [(values[:index], codes[:index]), (values[index:], codes[index:])]
    return np.sort(cut_points)


def build_dependency_tree(bins: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return each feature's parent, or -1 for the root. `bins` is (feature_count, row_count)."""
    mutual_information = np.zeros((len(bins), len(bins)))
    for a, b in combinations(range(len(bins)), 2):
        joint = _count_joint(codes, bins[a], bins[b])
        mutual_information[a, b] = (
            compute_nlogn(joint).sum()
            + compute_nlogn(joint.sum(axis=(1, 2))).sum()
            - compute_nlogn(joint.sum(axis=1)).sum()
            - compute_nlogn(joint.sum(axis=2)).sum()
        )
    # SciPy minimises and treats 0 as no edge, so the weights are negated and shifted above 0.
    costs = mutual_information.max() + 1 - np.round(mutual_information, GAIN_DECIMALS)
    tree = minimum_spanning_tree(np.triu(costs, k=1))
    return np.maximum(breadth_first_order(tree, 0, directed=False)[1], -1)


def _append_bias(values: np.ndarray) -> np.ndarray:
    return np.column_stack([values, np.ones(len(values))])


def _compute_class_cost(codes: np.ndarray) -> float:
    """Return the number of classes present times their entropy in bits."""
    counts = np.bincount(codes)
    entropy = (compute_nlogn(len(codes)) - compute_nlogn(counts).sum()) / len(codes)
    return float(np.count_nonzero(counts) * entropy)


def _count_joint(*variables: np.ndarray) -> np.ndarray:
    counts = np.zeros([variable.max() + 1 for variable in variables])
    np.add.at(counts, variables, 1)
    return counts
