"""Cluster texts by author, and explain a cluster."""

from collections.abc import Iterable
from numbers import Integral

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import squareform

from nonstd.corpus.batch import Batch
from nonstd.corpus.corpus import Corpus
from nonstd.corpus.duplicates import find_duplicate_groups
from nonstd.detection.settings import Settings
from nonstd.errors import InputError
from nonstd.evidence.habits import contrast_habits
from nonstd.evidence.highlighting import build_evidence
from nonstd.progress import check_cancellation
from nonstd.scoring.embedding import embed_in_parallel
from nonstd.scoring.sampling import extract_uncopied_prefixes, require_at_most
from nonstd.tasks.clustering.merge_tree import (
    MergeTree,
    build_merge_tree,
    cut_into_clusters,
    find_optimal_cut,
    load_merge_calibrator,
    refine_labels,
)
from nonstd.tasks.clustering.results import (
    ClusteringResult,
    ClusteringWarning,
    TextGroup,
    TextStatus,
)
from nonstd.tasks.findings import FindingExplanation, build_text_index, is_mostly_nonsense

MIN_TEXTS, MAX_TEXTS = 4, 4_000
MIN_TEXT_WORDS, MAX_TEXT_WORDS = 5, 600
# In standard deviations of similarity. A text with a lower margin for its cluster is uncertain.
_MIN_CONFIDENT_MARGIN = 0.15
_DOMINANT_CLUSTER_FRACTION, _SHORT_TEXT_WORDS = 0.8, 40
# Caps on the expected precision, under the two warnings.
_MAX_SINGLE_CLUSTER_PRECISION, _MAX_DOMAIN_SHIFT_PRECISION = 0.5, 0.6


def cluster(
    texts: Iterable[str], writers: int | None = None, *, settings: Settings | None = None
) -> ClusteringResult:
    """Group texts by author, without any known texts.

    The texts are joined by average linkage on their style embeddings, centered on their own mean.
    `nonstd.tasks.clustering.merge_tree` describes where the tree is cut.

    Parameters
    ----------
    texts
        From 4 to 4,000 texts of one genre: mails among chat messages would form a group of mails.
    writers
        The number of authors, if known. Otherwise it is estimated, and a text that fits no group
        stays ungrouped. A text of fewer than five words always does.
    settings
        The detector's word list, categories and rulings.

    Returns
    -------
    ClusteringResult
        Its `labels` are equal for texts by one author.

    Examples
    --------
    >>> import nonstd
    >>> result = nonstd.cluster(nonstd.read("demo-suggestions").texts)
    >>> [len(group.rows) for group in result.groups], result.ungrouped_rows.tolist()
    ([6, 6, 6], [9])
    """
    batch = Batch.of(texts)
    count = len(batch)
    _validate_counts(count, writers)
    embeddings = embed_in_parallel(extract_uncopied_prefixes(batch, MAX_TEXT_WORDS), settings)
    rows = np.flatnonzero(embeddings.word_counts >= MIN_TEXT_WORDS)
    # Each text starts with its own label. Cluster labels start at `count`.
    labels, statuses = np.arange(count), np.full(count, TextStatus.TOO_SHORT, object)
    points, margins = np.full((count, 2), np.nan), np.zeros(count)
    precisions_by_label: dict[int, float] = {}
    warnings = [ClusteringWarning.NOT_PROSE] if is_mostly_nonsense(batch) else []
    if len(rows) >= MIN_TEXTS:
        embeddings = embeddings[rows]
        check_cancellation()
        tree = build_merge_tree(embeddings.compute_products(embeddings), embeddings.word_counts)
        clusters, precisions = _assign_clusters(tree, writers and min(writers, len(rows)))
        labels[rows], points[rows] = count + clusters, _compute_spectral_points(tree.similarities)
        margins[rows], sizes = _compute_margins(tree.similarities, clusters), np.bincount(clusters)
        statuses[rows] = np.select(
            [sizes[clusters] == 1, margins[rows] < _MIN_CONFIDENT_MARGIN],
            [TextStatus.SINGLETON, TextStatus.UNCERTAIN],
            TextStatus.GROUPED,
        )
        if not writers and sizes.max() >= _DOMINANT_CLUSTER_FRACTION * len(rows):
            precisions = precisions.clip(max=_MAX_SINGLE_CLUSTER_PRECISION)
            warnings.append(ClusteringWarning.SINGLE_CLUSTER)
        elif tree.domain_shift > 0 and sizes.max() > 1:
            precisions = precisions.clip(max=_MAX_DOMAIN_SHIFT_PRECISION)
            warnings.append(ClusteringWarning.DOMAIN_SHIFT)
        precisions_by_label = dict(enumerate(precisions.tolist(), count))
        if np.median(embeddings.word_counts) < _SHORT_TEXT_WORDS:
            warnings.append(ClusteringWarning.SHORT_TEXTS)
    else:
        statuses[rows] = TextStatus.TOO_FEW_TEXTS
    # A duplicate takes its original's label, and contributes no evidence.
    duplicate_groups = find_duplicate_groups(batch)
    originals = np.unique(duplicate_groups, return_index=True)[1][duplicate_groups]
    is_duplicate = (originals != np.arange(count)) & np.isin(originals, rows)
    labels[is_duplicate], margins[is_duplicate] = labels[originals[is_duplicate]], -np.inf
    statuses[is_duplicate] = TextStatus.DUPLICATE
    labels, groups = _build_groups(labels, precisions_by_label, margins)
    writer_count = None if writers is None else int(writers)
    return ClusteringResult(
        labels, groups, tuple(map(TextStatus, statuses)), points, writer_count, tuple(warnings)
    )


def explain_group(
    corpus: Corpus,
    result: ClusteringResult,
    group_index: int,
    row: int | None = None,
    settings: Settings | None = None,
) -> FindingExplanation | None:
    """List a group's habits, and highlight the text at `row`: by default its most typical.

    Returns None if the group holds every text, so that there is nothing to contrast it with.
    """
    rows, label = result.groups[group_index].rows, f"Group {group_index + 1}"
    other_rows = np.setdiff1d(np.arange(len(corpus)), rows)
    if not len(other_rows):
        return None
    row = rows[0] if row is None else row
    background = build_text_index("the other texts", corpus, other_rows, settings)
    habits = contrast_habits(build_text_index(label, corpus, rows, settings), background)
    evidence = build_evidence(
        build_text_index(corpus.ids[row], corpus, [row], settings),
        build_text_index(label, corpus, np.setdiff1d(rows, [row]), settings),
        background,
    )
    group_habits = tuple(habit for habit in habits if habit.weight > 0)
    return FindingExplanation(group_habits, evidence, corpus.texts[row], (corpus.ids[row],))


def _validate_counts(text_count: int, writers: object) -> None:
    require_at_most(text_count, MAX_TEXTS, "texts to group", "Use a subset, such as one month's.")
    if text_count < MIN_TEXTS:
        raise InputError(
            f"Grouping needs at least {MIN_TEXTS} texts, to compare each pair with others, but "
            f"there {'is' if text_count == 1 else 'are'} {text_count}."
        )
    if writers is not None and not (
        isinstance(writers, Integral) and 1 <= int(writers) <= text_count
    ):
        raise InputError(
            f"The number of writers must be an integer from 1 to {text_count:,}, not {writers!r}."
        )


def _assign_clusters(tree: MergeTree, cluster_count: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Return each text's label, and each cluster's expected precision."""
    calibrator = load_merge_calibrator()
    merge_precisions = calibrator.compute_probabilities(tree.features, tree.domain_shift)
    if cluster_count:
        labels = cut_into_clusters(tree.similarities, cluster_count)
    else:
        labels = find_optimal_cut(tree, merge_precisions, calibrator.threshold)
    labels = refine_labels(tree.similarities, labels)
    # With merge indices as heights, a pair's cophenetic distance is the merge that joins it.
    indexed_linkage = tree.linkage.copy()
    indexed_linkage[:, 2] = np.arange(len(indexed_linkage))
    pair_precisions = squareform(merge_precisions[hierarchy.cophenet(indexed_linkage).astype(int)])
    sums = np.bincount(labels, (pair_precisions * (labels == labels[:, None])).sum(axis=1))
    sizes = np.bincount(labels)
    return labels, sums / np.maximum(sizes * (sizes - 1), 1)


def _compute_margins(similarities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Compute each text's mean similarity to its cluster, minus that to the nearest other group."""
    membership = np.eye(labels.max() + 1)[labels]
    sizes = membership.sum(axis=0)
    means = similarities @ membership / np.maximum(sizes - membership, 1)
    nearest_means = np.where((sizes > 1) & (membership == 0), means, -np.inf).max(axis=1)
    return means[range(len(labels)), labels] - np.where(np.isinf(nearest_means), -1, nearest_means)


def _build_groups(
    labels: np.ndarray, precisions_by_label: dict[int, float], margins: np.ndarray
) -> tuple[np.ndarray, tuple[TextGroup, ...]]:
    """Renumber the labels by descending size, then first row, and build the groups."""
    rows_by_label = map(np.asarray, pd.Series(labels).groupby(labels).indices.values())
    new_labels, groups = np.zeros(len(labels), int), []
    for new_label, rows in enumerate(sorted(rows_by_label, key=lambda rows: (-len(rows), rows[0]))):
        new_labels[rows] = new_label
        if len(rows) > 1:
            ordered_rows = rows[np.argsort(-margins[rows], kind="stable")]
            # The tree gives no precision for one text with its duplicates.
            precision = precisions_by_label.get(labels[rows[0]]) or 1.0
            groups.append(TextGroup(tuple(ordered_rows.tolist()), precision))
    return new_labels, tuple(groups)


def _compute_spectral_points(similarities: np.ndarray) -> np.ndarray:
    """Return the two leading eigenvectors. Adding the identity lets ARPACK accept a zero matrix."""
    start = np.random.default_rng(0).random(len(similarities))
    return eigsh(similarities + np.eye(len(similarities)), 2, which="LA", v0=start)[1][:, ::-1]
