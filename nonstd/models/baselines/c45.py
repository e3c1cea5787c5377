"""The C4.5 decision tree (release 8) on numeric features: gain ratio and error-based pruning."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import betaincinv, xlogy

from nonstd.models.baselines.base import ProbabilisticLearner
from nonstd.progress import check_cancellation

# Gains are rounded, so that ties are resolved identically on every machine.
GAIN_DECIMALS = 8
# Pruning prefers the smaller tree unless its estimated errors are higher by more than this.
_PRUNING_TOLERANCE = 0.1


@dataclass
class TreeNode:
    """Rows with `feature` <= `threshold` go to the first child. A leaf has no children."""

    counts: np.ndarray  # training rows by class
    feature: int = -1
    threshold: float = 0.0
    children: tuple[int, ...] = ()  # indices into `C45Tree.nodes_`
    errors: float = 0.0  # the estimate for the pruned subtree


class C45Tree(ProbabilisticLearner):
    """A lower `confidence` prunes more, and None disables pruning.

    `nodes_` is a flat list, root first. No method recurses, because a tree over rare words can
    exceed Python's recursion limit.
    """

    def __init__(self, confidence: float | None = 0.25, min_leaf_size: int = 2) -> None:
        self.confidence = confidence
        self.min_leaf_size = min_leaf_size

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self._grow_tree(features, codes)
        if self.confidence is not None:
            self._prune_tree(features, codes, self.confidence)
        return self

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        probabilities = np.empty((len(features), len(self.classes_)))
        for node, rows in self.route_rows(features, np.arange(len(features))):
            if not node.children:
                probabilities[rows] = node.counts / node.counts.sum()
        return probabilities

    def route_rows(
        self, features: np.ndarray, rows: np.ndarray, root: TreeNode | None = None
    ) -> Iterator[tuple[TreeNode, np.ndarray]]:
        """Yield, in pre-order from `root`, each node that any of `rows` reach, with those rows."""
        stack = [(root or self.nodes_[0], rows)]
        while stack:
            node, rows = stack.pop()
            if not len(rows):
                continue
            yield node, rows
            if node.children:
                is_left = features[rows, node.feature] <= node.threshold
                left, right = (self.nodes_[child] for child in node.children)
                stack += [(left, rows[is_left]), (right, rows[~is_left])]

    def _count_classes(self, codes: np.ndarray) -> np.ndarray:
        return np.bincount(codes, minlength=len(self.classes_))

    def _grow_tree(self, features: np.ndarray, codes: np.ndarray) -> None:
        finder = SplitFinder(features, codes, self.min_leaf_size)
        self.nodes_ = [TreeNode(self._count_classes(codes))]
        for node, rows in self.route_rows(features, np.arange(len(codes))):
            node.counts = self._count_classes(codes[rows])
            if node.counts.max() == len(rows):
                continue
            check_cancellation()
            if split := finder.find_best_split(rows):
                node.feature, lower, upper = split
                # The threshold is the largest training value that does not exceed the midpoint.
                column = features[:, node.feature]
                node.threshold = column[(column <= (lower + upper) / 2) & (column < upper)].max()
                node.children = (len(self.nodes_), len(self.nodes_) + 1)
                self.nodes_ += [TreeNode(node.counts), TreeNode(node.counts)]

    def _prune_tree(self, features: np.ndarray, codes: np.ndarray, confidence: float) -> None:
        """Bottom-up, keep each subtree or replace it by a leaf or by its larger branch."""
        stack = list(self.route_rows(features, np.arange(len(codes))))
        while stack:
            node, rows = stack.pop()
            node.counts = self._count_classes(codes[rows])
            node.errors = estimate_leaf_errors(node.counts, confidence)
            if not node.children:
                continue
            left, right = (self.nodes_[child] for child in node.children)
            is_left = features[rows, node.feature] <= node.threshold
            is_left_larger = 2 * is_left.sum() >= len(is_left)
            branch, is_moved = (left, ~is_left) if is_left_larger else (right, is_left)
            subtree_errors = left.errors + right.errors
            branch_errors = branch.errors + sum(
                estimate_leaf_errors(leaf.counts + self._count_classes(codes[added]), confidence)
                - leaf.errors
                for leaf, added in self.route_rows(features, rows[is_moved], branch)
                if not leaf.children
            )
            if node.errors <= min(subtree_errors, branch_errors) + _PRUNING_TOLERANCE:
                node.children = ()
            elif branch_errors <= subtree_errors + _PRUNING_TOLERANCE:
                node.feature, node.threshold = branch.feature, branch.threshold
                node.children = branch.children
                # Subtree raising: the nodes that receive the sibling's rows are pruned again.
                stack += [
                    (descendant, descendant_rows)
                    for descendant, descendant_rows in self.route_rows(features, rows, node)
                    if descendant is node or len(descendant_rows) != descendant.counts.sum()
                ]
            else:
                node.errors = subtree_errors


class SplitFinder:
    """Finds splits from the training values, which are sorted once in descending order.

    Values equal to their feature's minimum are not stored. They lie below every threshold, and
    make up nearly all of a matrix of word rates.
    """

    def __init__(self, features: np.ndarray, codes: np.ndarray, min_leaf_size: int) -> None:
        self._class_count, self._min_leaf_size = int(codes.max()) + 1, min_leaf_size
        # NumPy uses radix sort for small integer types.
        self._codes = codes.astype(np.min_scalar_type(self._class_count))
        self._minima = features.min(axis=0)
        rows, columns = np.nonzero(features > self._minima)
        order = np.lexsort((-features[rows, columns], columns))
        self._rows, self._columns = rows[order], columns[order]
        self._values = features[self._rows, self._columns]
        self._entry_indices = sparse.csr_array(
            (np.arange(len(order)), (self._rows, self._columns)), features.shape
        )

    def find_best_split(self, rows: np.ndarray) -> tuple[int, float, float] | None:
        """Return a feature and its values on either side of the split, or None if none has a gain.

        Each feature's candidate is its split of highest gain. Among the candidates with at least
        average gain, the one with the highest gain ratio is chosen.
        """
        size, min_leaf_size = len(rows), self._min_leaf_size
        min_size = np.clip(0.1 * size / self._class_count, min_leaf_size, max(min_leaf_size, 25))
        entries = np.sort(self._entry_indices[rows].data)
        columns, values = self._columns[entries], self._values[entries]
        upper_sizes = _rank_within_runs(columns) + 1
        has_next = np.roll(upper_sizes, -1) > 1
        next_values = np.where(has_next, np.roll(values, -1), self._minima[columns])
        splits = np.flatnonzero(
            (next_values < values) & (upper_sizes >= min_size) & (size - upper_sizes >= min_size)
        )
        if not len(splits):
            return None
        totals = np.bincount(self._codes[rows], minlength=self._class_count)
        gains = compute_split_gains(self._codes[self._rows[entries]], columns, totals)[splits]

        feature_starts = np.flatnonzero(np.diff(columns[splits], prepend=-1))
        split_counts = np.diff(feature_starts, append=len(splits))
        max_gains = np.maximum.reduceat(gains, feature_starts)
        is_max = gains == np.repeat(max_gains, split_counts)
        candidates = np.maximum.reduceat(np.where(is_max, splits, 0), feature_starts)
        # Release 8's MDL correction: the cost of identifying one of the feature's splits.
        net_gains = max_gains - np.log2(split_counts) / size
        if not (has_gain := net_gains > 1e-6).any():
            return None
        split_information = (
            compute_nlogn(size)
            - compute_nlogn(upper_sizes[candidates])
            - compute_nlogn(size - upper_sizes[candidates])
        )
        is_eligible = has_gain & (net_gains >= net_gains[has_gain].mean() - 1e-3)
        gain_ratios = np.round(net_gains * size / split_information, GAIN_DECIMALS)
        best = candidates[np.argmax(np.where(is_eligible, gain_ratios, -1))]
        return int(columns[best]), float(next_values[best]), float(values[best])


def compute_nlogn(counts: np.ndarray | int) -> np.ndarray:
    """Return f(n) = n log2 n. A set's size times its entropy is f(size) - Σ f(class size)."""
    return np.asarray(xlogy(counts, counts) / np.log(2))


def compute_split_gains(codes: np.ndarray, columns: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Return the information gain, in bits per row, of splitting after each entry of a column.

    Entries are grouped by `columns` and have the class `codes`. `totals` has the class sizes over
    all rows. Moving a row across the split changes only its own class's term, so the cost is
    independent of the number of classes.
    """
    size = int(totals.sum())
    nlogn = compute_nlogn(np.arange(size + 1))
    order = np.argsort(codes, kind="stable")
    before = np.empty(len(codes), dtype=int)
    before[order] = _rank_within_runs(columns[order] * len(totals) + codes[order])
    after = totals[codes] - before
    increments = nlogn[before + 1] - nlogn[before] + nlogn[after - 1] - nlogn[after]
    prefix_sizes = _rank_within_runs(columns) + 1
    cumulative = np.append(0, np.cumsum(increments))
    class_terms = cumulative[1:] - cumulative[np.arange(1, len(cumulative)) - prefix_sizes]
    gains = (class_terms + nlogn[size] - nlogn[prefix_sizes] - nlogn[size - prefix_sizes]) / size
    return np.round(gains, GAIN_DECIMALS)


def estimate_leaf_errors(counts: np.ndarray, confidence: float) -> float:
    """Return a leaf's size times the upper binomial confidence limit of its error rate."""
    size, correct_count = counts.sum(), counts.max()
    return float(size * betaincinv(size - correct_count + 1, correct_count, 1 - confidence))


def _rank_within_runs(values: np.ndarray) -> np.ndarray:
    """Return each value's 0-based index within its run of equal values."""
    indices = np.arange(len(values))
    return indices - np.maximum.accumulate(indices * (values != np.roll(values, 1)))
