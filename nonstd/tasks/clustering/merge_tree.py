"""Build the average-linkage tree of some texts, and cut it where it joins different authors.

No fixed similarity threshold works: a value that is high for two short texts is low for two large
clusters, and all texts of one genre are similar. Instead, a calibrator predicts each merge's
*precision*, the fraction of its pairs that share an author, from its similarity, sizes and context.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from nonstd.progress import check_cancellation
from nonstd.scoring.calibration import Calibrator
from nonstd.scoring.domain_shift import estimate_domain_shift
from nonstd.scoring.normalization import (
    center_gram_matrix,
    compute_cosines,
    u_center_gram_matrices,
)
from nonstd.scoring.parameters import load_parameters

# The inputs of the networks in groups.json, in order.
MERGE_FEATURES = (
    "dense cosine",
    "sparse cosine",
    "dense z-score",
    "sparse z-score",
    "dense centered z-score",
    "sparse centered z-score",
    "dense contrast",
    "sparse contrast",
    "smaller size",
    "larger size",
    "merged fraction",
    "text length",
    "dense mean cosine",
    "sparse mean cosine",
    "dense nearest neighbour",
    "sparse nearest neighbour",
    "dense deviation",
    "skewness",
    "text count",
)
# The features are clipped at the largest values in training.
_MAX_TEXT_WORDS, _MAX_TEXT_COUNT = 220, 400
# In log odds. One author's texts are all similar, but so are different authors' in an unseen genre.
# Splitting the former does less harm than joining the latter.
_DOMAIN_SHIFT_PENALTY = 1.6
# The precision that a merge needs. One misassigned text does less harm than two merged authors,
# and refinement can still move it.
_PRECISION_THRESHOLD, _SINGLE_TEXT_THRESHOLD = 0.33, 0.22
# A text's affinity to a cluster is its summed similarity divided by this power of the cluster's
# size. With 1, the mean, small clusters would attract texts by chance.
_SIZE_EXPONENT = 0.8
_REFINEMENT_ROUNDS = 3


@dataclass(frozen=True)
class MergeTree:
    similarities: np.ndarray  # (text_count, text_count), standardized, with a zero diagonal
    linkage: np.ndarray  # SciPy's linkage matrix
    features: pd.DataFrame  # one row for each merge; the columns are `MERGE_FEATURES`
    pair_counts: np.ndarray  # the number of pairs of texts that each merge joins
    domain_shift: float


def load_merge_calibrator() -> Calibrator:
    return Calibrator(
        load_parameters("groups")["networks"],
        MERGE_FEATURES,
        _PRECISION_THRESHOLD,
        shift_penalty_bounds=(_DOMAIN_SHIFT_PENALTY, _DOMAIN_SHIFT_PENALTY),
    )


def build_merge_tree(products: np.ndarray, word_counts: np.ndarray) -> MergeTree:
    """Build the tree from the (2, n, n) inner products of n >= 4 texts, and describe its merges."""
    count = len(word_counts)
    ordered_pair_count = count * (count - 1)
    cosines = compute_cosines(products)
    mean_cosines = (cosines.sum(axis=(1, 2)) - cosines.trace(axis1=1, axis2=2)) / ordered_pair_count
    # A high mean dense cosine shows an unseen genre, in which the dense space is less informative.
    dense_weight = np.clip(0.65 - mean_cosines[0], 0.3, 0.55)
    by_space = [_standardize_cosines(space_cosines) for space_cosines in cosines]
    similarities = np.average(by_space, 0, [dense_weight, 1 - dense_weight]).astype(float)
    condensed = squareform(similarities, checks=False)
    linkage = hierarchy.linkage(condensed.max() - condensed, "average")
    check_cancellation()

    shift = estimate_domain_shift(squareform(cosines[0], checks=False), has_target_pairs=True)
    cosines[:, range(count), range(count)] = 0
    z_scores = u_center_gram_matrices(cosines)
    deviations = np.sqrt(np.square(z_scores).sum(axis=(1, 2)) / ordered_pair_count) + 1e-4
    z_scores /= deviations[:, None, None]
    sizes, cosine_sums, _ = sum_over_merges(linkage, cosines)
    _, between_sums, within_sums = sum_over_merges(linkage, z_scores)
    pair_counts, merged_sizes = sizes.prod(axis=0), sizes.sum(axis=0)
    between_cosines, between = cosine_sums / pair_counts, between_sums / pair_counts
    # Two single texts have no pair within a side, so a pseudo-pair with the between mean is added.
    within = (within_sums + 2 * between) / ((sizes * (sizes - 1)).sum(axis=0) + 2)
    log_lengths = np.log(np.clip(word_counts, 1, _MAX_TEXT_WORDS))
    tree_features = [
        *mean_cosines,
        *z_scores.max(axis=2).mean(axis=1).clip(max=6),
        np.log(deviations[0]),
        np.clip(stats.moment(condensed, 3) / (condensed.std() + 1e-9) ** 3, -3, 3),
        np.log(min(count, _MAX_TEXT_COUNT)),
    ]
    columns = [
        *between_cosines,
        *np.arcsinh((between_cosines - mean_cosines[:, None]) / deviations[:, None]),
        *np.arcsinh(between),
        *np.arcsinh((within - between) * pair_counts / merged_sizes),
        *np.log(np.sort(sizes, axis=0).clip(max=_MAX_TEXT_COUNT)),
        merged_sizes / count,
        _sum_over_subtrees(linkage, log_lengths)[count:] / merged_sizes,
        *np.repeat(np.array(tree_features)[:, None], count - 1, axis=1),
    ]
    features = pd.DataFrame(np.transpose(columns), columns=list(MERGE_FEATURES))
    return MergeTree(similarities, linkage, features, pair_counts, shift)


def sum_over_merges(
    linkage: np.ndarray, matrices: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sum (k, n, n) `matrices` over the pairs of each merge.

    Returns the sizes of each merge's two sides, shape (2, n - 1), and the sums between and within
    the sides, each of shape (k, n - 1).
    """
    count = len(linkage) + 1
    sums, sizes = matrices.copy(), _sum_over_subtrees(linkage, np.ones(count))
    children = linkage[:, :2].astype(int)
    node_rows = list(range(count))
    between, within = np.zeros((2, len(matrices), count - 1))
    for merge, (left_node, right_node) in enumerate(children):
        left, right = node_rows[left_node], node_rows[right_node]
        between[:, merge] = sums[:, left, right]
        within[:, merge] = sums[:, left, left] + sums[:, right, right]
        sums[:, left] += sums[:, right]
        sums[:, :, left] += sums[:, :, right]
        node_rows.append(left)
    return sizes[children.T], between, within


def find_optimal_cut(tree: MergeTree, precisions: np.ndarray, threshold: float) -> np.ndarray:
    """Label the texts by the cut that maximizes the sum of (precision - threshold) over its pairs.

    The threshold falls toward that for a single text as a merge's smaller side shrinks.
    """
    count = len(tree.similarities)
    children = tree.linkage[:, :2].astype(int)
    smaller_sizes = _sum_over_subtrees(tree.linkage, np.ones(count))[children].min(axis=1)
    thresholds = threshold - (threshold - _SINGLE_TEXT_THRESHOLD) / smaller_sizes
    gains = tree.pair_counts * (precisions - thresholds)
    merged_totals, best_totals = np.zeros((2, 2 * count - 1))
    is_merged = np.zeros(2 * count - 1, bool)
    for node, (pair, gain) in enumerate(zip(children, gains, strict=True), start=count):
        merged_totals[node] = merged_totals[pair].sum() + gain
        is_merged[node] = merged_totals[node] > best_totals[pair].sum()
        best_totals[node] = max(merged_totals[node], best_totals[pair].sum())
    labels = np.arange(2 * count - 1)
    for node in range(2 * count - 2, count - 1, -1):
        if is_merged[node]:
            is_merged[children[node - count]], labels[children[node - count]] = True, labels[node]
    return np.unique(labels[:count], return_inverse=True)[1]


def cut_into_clusters(similarities: np.ndarray, cluster_count: int) -> np.ndarray:
    """Label the texts by Ward's linkage, which does not spend a cluster on one outlier."""
    condensed = squareform(similarities, checks=False)
    linkage = hierarchy.linkage(np.sqrt(condensed.max() + 0.5 - condensed), "ward")
    return hierarchy.cut_tree(linkage, cluster_count).ravel()


def refine_labels(similarities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Move each grouped text to the cluster of highest affinity: a tree never undoes a merge."""
    labels, sizes = labels.copy(), np.bincount(labels)
    for _ in range(_REFINEMENT_ROUNDS):
        check_cancellation()
        for row in np.flatnonzero(sizes[labels] > 1):
            if sizes[labels[row]] > 1:
                sizes[labels[row]] -= 1
                sums = np.bincount(labels, similarities[row], len(sizes))
                labels[row] = (sums / sizes**_SIZE_EXPONENT).argmax()
                sizes[labels[row]] += 1
    return labels


def _sum_over_subtrees(linkage: np.ndarray, leaf_values: np.ndarray) -> np.ndarray:
    """Return the sum of `leaf_values` under each node, the leaves first."""
    totals = leaf_values.tolist()
    for left, right in linkage[:, :2].astype(int):
        totals.append(totals[left] + totals[right])
    return np.array(totals)


def _standardize_cosines(cosines: np.ndarray) -> np.ndarray:
    """Center on the texts' mean, scale the pairs to unit deviation, and zero the diagonal."""
    centered = compute_cosines(center_gram_matrix(cosines))
    standardized = centered / (squareform(centered, checks=False).std() + 1e-4)
    np.fill_diagonal(standardized, 0)
    return standardized
