"""Layouts of a distance matrix: hierarchical clustering with bootstrap support, and scaling."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from nonstd.scoring.normalization import center_gram_matrix

# Optimal leaf ordering takes cubic time, and is visible only while the leaves are labelled.
_MAX_OPTIMALLY_ORDERED_LEAVES = 200


@dataclass(frozen=True)
class BootstrapTree:
    """An average-linkage tree, with the stability of each branch under resampling."""

    names: pd.Index
    linkage: np.ndarray  # SciPy's linkage matrix, shape (len(names) - 1, 4)
    support: np.ndarray  # per linkage row, the fraction of resampled trees with that cluster


@dataclass(frozen=True)
class PlanarProjection:
    """Samples in two dimensions, with the features that correlate with each direction."""

    points: pd.DataFrame  # columns x and y, indexed by sample name
    explained_variance_ratio: np.ndarray  # shape (2,)
    correlated_features: dict[str, list[str]]  # keys "left", "right", "down" and "up"
    excluded_names: Sequence[str] = ()  # samples without a point


def compute_cosine_distances(similarities: np.ndarray) -> np.ndarray:
    """Return 1 − K(a,b) / √(K(a,a)·K(b,b)), in [0, 2], for a square similarity matrix K.

    Under M, the distance is 0 for identical marks and 1 if no mark is shared.
    """
    # Not `compute_cosines`: its epsilon would give identical samples a nonzero distance under M,
    # whose diagonal can be small, and would break the ties that the bootstrap must detect.
    norms = np.sqrt(np.maximum(np.diag(similarities), 0))
    scale = np.outer(norms, norms)
    distances = 1 - np.divide(similarities, scale, out=np.zeros(scale.shape), where=scale > 0)
    np.fill_diagonal(distances, 0)
    return np.clip(distances, 0, 2)


def compute_linkage(distances: np.ndarray, order_leaves: bool = True) -> np.ndarray:
    """Return SciPy's average-linkage matrix for the square `distances` of two or more samples."""
    optimal_ordering = order_leaves and len(distances) <= _MAX_OPTIMALLY_ORDERED_LEAVES
    condensed = squareform(distances, checks=False)
    return hierarchy.linkage(condensed, "average", optimal_ordering=optimal_ordering)


def compute_leaf_order(distances: np.ndarray) -> np.ndarray:
    """Return the row indices in dendrogram order, in which similar rows are adjacent."""
    if len(distances) < 2:
        return np.arange(len(distances))
    return hierarchy.leaves_list(compute_linkage(distances))


def compute_bootstrap_support(
    linkage: np.ndarray, resampled_distances: Iterable[np.ndarray]
) -> np.ndarray:
    """Return, for each row of `linkage`, the fraction of resampled trees with the same cluster."""
    cluster_counts: Counter[frozenset[int]] = Counter()
    tree_count = 0
    for distances in resampled_distances:
        resampled = compute_linkage(distances, order_leaves=False)
        # A cluster at its parent's height is a tie broken by row order, so it is not counted.
        parent_heights = np.full(2 * len(resampled) + 1, np.inf)
        parent_heights[resampled[:, :2].astype(int)] = resampled[:, 2:3]
        is_tie = np.isclose(parent_heights[len(resampled) + 1 :], resampled[:, 2])
        clusters = zip(_list_clusters(resampled), is_tie, strict=True)
        cluster_counts.update(cluster for cluster, tied in clusters if not tied)
        tree_count += 1
    return np.array([cluster_counts[cluster] for cluster in _list_clusters(linkage)]) / tree_count


def compute_classical_scaling(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return classical MDS coordinates, shape (n, 2), and each axis's explained variance ratio."""
    eigenvalues, eigenvectors = linalg.eigh(-center_gram_matrix(distances**2) / 2)
    eigenvalues = np.maximum(eigenvalues, 0)
    largest = eigenvalues[:-3:-1]
    return eigenvectors[:, :-3:-1] * np.sqrt(largest), largest / (eigenvalues.sum() or 1)


def find_extreme_pair(table: pd.DataFrame, highest: bool) -> tuple[str, str]:
    """Return the names of the highest or lowest off-diagonal cell of a symmetric `table`."""
    rows, columns = np.triu_indices(len(table), 1)
    values = table.to_numpy()[rows, columns]
    index = values.argmax() if highest else values.argmin()
    return table.index[int(rows[index])], table.index[int(columns[index])]


def _list_clusters(linkage: np.ndarray) -> list[frozenset[int]]:
    """Return the set of leaves that each row of `linkage` merges."""
    clusters = [frozenset([leaf]) for leaf in range(len(linkage) + 1)]
    for left, right in linkage[:, :2].astype(int):
        clusters.append(clusters[left] | clusters[right])
    return clusters[len(linkage) + 1 :]
