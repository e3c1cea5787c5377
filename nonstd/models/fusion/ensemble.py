"""Fusion's base scorers, fitted on shards of the training set.

Up to `MAX_UNSHARDED_TEXTS` texts form one shard. In a larger set, each class is scored by the shard
that holds its texts, against the other classes of that shard, so that time and memory grow linearly
with the corpus. A class that spans several shards gets their mean score (divide-and-conquer kernel
ridge regression).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from nonstd.corpus.batch import Batch
from nonstd.detection.settings import Settings
from nonstd.models.base import compute_canonical_order
from nonstd.models.blocked_kfold import Fold
from nonstd.models.fusion.naive_bayes import NaiveBayesScorer
from nonstd.models.fusion.scorers import (
    BaseScorer,
    CentroidScorer,
    FusionFeatures,
    KernelRidgeScorer,
    ScoreTerms,
    TrainingLabels,
    extract_features,
)
from nonstd.progress import check_cancellation, track_progress

MAX_UNSHARDED_TEXTS = 5_000
# Smaller shards are faster, but contrast each class with fewer others, which costs accuracy.
TEXTS_PER_SHARD = 2_700
_CHUNKS_PER_SHARD = 12
# Each shard needs about 400 MB while it is fitted.
_MAX_CONCURRENT_SHARDS = 4
# Texts count as long if their number is at most this multiple of their mean character count.
_MAX_TEXTS_PER_CHARACTER = 2
# Trials are the held-out training texts on which the few dozen stacking weights are fitted. Each
# needs memory for every class, and a scoring by every shard.
_MIN_TRIALS, _MAX_SHARDED_TRIALS, _MAX_TRIAL_CELLS = 100, 2_000, 600_000


@dataclass(frozen=True)
class ScorerSpec:
    """A base scorer's name in the fitted parameters, and its constructor."""

    name: str
    fit: Callable[[FusionFeatures, TrainingLabels], BaseScorer]
    # Skipped for many short texts, where it adds little and its cubic cost would dominate.
    needs_long_texts: bool = False


_RIDGE_VIEW_WEIGHTS = {
    "characters": 0.35,
    "words": 0.35,
    "frames": 0.12,
    "shapes": 0.12,
    "edges": 0.06,
}
_unigram_scorer = partial(NaiveBayesScorer, view="words", max_ngram_length=1)

SCORER_SPECS = (
    ScorerSpec("ridge", partial(KernelRidgeScorer, view_weights=_RIDGE_VIEW_WEIGHTS)),
    ScorerSpec("style model", CentroidScorer),
    ScorerSpec(
        "ridge on words",
        partial(KernelRidgeScorer, view_weights={"words": 1}),
        needs_long_texts=True,
    ),
    ScorerSpec(
        "ridge on common words",
        partial(KernelRidgeScorer, view_weights={"words": 1}, common_only=True),
        needs_long_texts=True,
    ),
    ScorerSpec(
        "ridge on common characters",
        partial(KernelRidgeScorer, view_weights={"characters": 1}, common_only=True),
        needs_long_texts=True,
    ),
    ScorerSpec("words", _unigram_scorer),
    ScorerSpec("common words", partial(_unigram_scorer, frequency_range=(16, inf))),
    ScorerSpec(
        "rare phrases", partial(NaiveBayesScorer, view="words", smoothing=3, frequency_range=(1, 3))
    ),
    ScorerSpec("stems", partial(NaiveBayesScorer, view="stems")),
    ScorerSpec("capitals", partial(NaiveBayesScorer, view="capitals")),
    ScorerSpec("shapes", partial(NaiveBayesScorer, view="shapes", smoothing=0.05)),
    ScorerSpec("edges", partial(NaiveBayesScorer, view="edges")),
    ScorerSpec("marks", partial(NaiveBayesScorer, view="marks")),
    ScorerSpec("categories", partial(NaiveBayesScorer, view="categories")),
    ScorerSpec("layout", partial(NaiveBayesScorer, view="layout", smoothing=0.05)),
)
SCORER_NAMES = tuple(spec.name for spec in SCORER_SPECS)
_STORED_VIEWS = (*_RIDGE_VIEW_WEIGHTS, "stems", "capitals", "marks", "categories", "layout")


class BaseScores(NamedTuple):
    """The input of the stacking model."""

    scores: np.ndarray  # shape (text_count, class_count, len(SCORER_SPECS))
    lengths: np.ndarray  # in characters
    has_layout: np.ndarray


class ShardedEnsemble:
    """Fits every base scorer on all texts, and again on the training set of each of `folds`.

    Attributes
    ----------
    trial_rows
        The training texts that have held-out scores.
    leave_group_out_scores
        Their scores from fits without their group. These do not depend on the order of the rows.
    out_of_fold_scores
        Their scores from the fold that tests them; without folds, `leave_group_out_scores`.
    """

    def __init__(
        self,
        batch: Batch,
        codes: np.ndarray,
        groups: np.ndarray,
        folds: Sequence[Fold],
        settings: Settings | None,
        seed: int,
    ) -> None:
        self._codes, self._class_count = codes, int(codes.max()) + 1
        shard_ids, trial_rows = _sample_shards_and_trials(batch, codes, groups, seed)
        self.trial_rows, shard_count = trial_rows, shard_ids.max() + 1
        fit_masks = np.zeros((len(folds) + 1, len(codes)), bool)
        fit_masks[0], test_fits = True, np.zeros(len(codes), int)
        for fit, fold in enumerate(folds, start=1):
            fit_masks[fit, fold.train], test_fits[fold.test] = True, fit
        has_long_texts = _has_long_texts(batch)
        trial_features = None
        if shard_count > 1 and len(trial_rows):
            trial_features = extract_features(batch.take(trial_rows), settings)

        def fit_shard(shard_id: int) -> tuple[_EnsembleShard, np.ndarray, np.ndarray]:
            """Return the shard, and its leave-group-out and out-of-fold scores of the trials."""
            rows, in_shard = (
                np.flatnonzero(shard_ids == shard_id),
                shard_ids[trial_rows] == shard_id,
            )
            features = extract_features(batch.take(rows), settings)
            shard = _EnsembleShard(features, codes[rows], fit_masks[:, rows], has_long_texts)
            local_trials = np.searchsorted(rows, trial_rows[in_shard])
            held_out = shard.compute_held_out_scores(groups[rows], local_trials)
            if shard_count == 1 and folds:
                scores = shard.compute_scores(shard.training, slice(1, None))
                return shard, held_out, scores[test_fits[trial_rows] - 1, trial_rows]
            if shard_count > 1:
                shard.release_memory()
            if trial_features is None:
                return shard, held_out, held_out
            scores = shard.compute_scores(trial_features, slice(None))
            scores[0, in_shard] = held_out
            return shard, scores[0], scores[test_fits[trial_rows], np.arange(len(trial_rows))]

        self._shards: list[_EnsembleShard] = []
        group_sums, fold_sums = (self._allocate_scores(len(trial_rows)) for _ in range(2))
        results = _map_in_threads(fit_shard, range(shard_count), "Learning habits")
        for shard, group_scores, fold_scores in results:
            self._shards.append(shard)
            group_sums[:, shard.classes] += group_scores
            fold_sums[:, shard.classes] += fold_scores
        self._shard_counts = np.bincount(np.concatenate([shard.classes for shard in self._shards]))
        if trial_features is None:
            source, rows = self._shards[0].training, trial_rows
        else:
            source, rows = trial_features, slice(None)
        self.leave_group_out_scores, self.out_of_fold_scores = (
            BaseScores(self._average_shards(sums), source.lengths[rows], source.has_layout[rows])
            for sums in (group_sums, fold_sums)
        )

    def compute_scores(self, features: FusionFeatures) -> BaseScores:
        """Score new texts with the fit on all training texts."""

        def score_shard(shard: _EnsembleShard) -> tuple[np.ndarray, np.ndarray]:
            return shard.classes, shard.compute_scores(features, slice(1))[0]

        sums = self._allocate_scores(len(features.lengths))
        for classes, scores in _map_in_threads(score_shard, self._shards, "Weighing habits"):
            sums[:, classes] += scores
        return BaseScores(self._average_shards(sums), features.lengths, features.has_layout)

    def compute_leave_class_out_scores(self) -> BaseScores:
        """Score the trials with fits that exclude their whole class."""
        if len(self._shards) > 1:
            # Most classes are already scored by shards that lack the text's class.
            return self.leave_group_out_scores
        scores = self._shards[0].compute_held_out_scores(self._codes, self.trial_rows)
        return self.leave_group_out_scores._replace(scores=scores)

    def compute_terms(self, features: FusionFeatures, weights: np.ndarray) -> dict[str, np.ndarray]:
        """Decompose each text's weighted sum of base scores into one term per entry of each view.

        `weights` has the shape of `BaseScores.scores`.
        """
        terms = {view: np.zeros(counts.matrix.nnz) for view, counts in features.views.items()}
        for shard in self._shards:
            shard_weights = weights[:, shard.classes] / self._shard_counts[shard.classes, None]
            if shard_weights.any():
                for view, entries, values in shard.compute_terms(features, shard_weights):
                    terms[view][entries] += values
        return terms

    def _allocate_scores(self, text_count: int) -> np.ndarray:
        return np.zeros((text_count, self._class_count, len(SCORER_SPECS)), np.float32)

    def _average_shards(self, sums: np.ndarray) -> np.ndarray:
        if self._shard_counts.max() > 1:
            sums /= self._shard_counts[:, None]
        return sums


class _EnsembleShard:
    """All base scorers of one shard. Scores gain a last axis that indexes `SCORER_SPECS`."""

    def __init__(
        self,
        features: FusionFeatures,
        codes: np.ndarray,
        fit_masks: np.ndarray,
        has_long_texts: bool,
    ) -> None:
        self.classes, local_codes = np.unique(codes, return_inverse=True)
        views = {view: features.views[view].downcast_counts() for view in _STORED_VIEWS}
        self.training = replace(features, views=views)
        labels = TrainingLabels(local_codes, fit_masks)
        self._scorers = {
            index: spec.fit(self.training, labels)
            for index, spec in enumerate(SCORER_SPECS)
            if has_long_texts or not spec.needs_long_texts
        }

    def compute_scores(self, features: FusionFeatures, fits: slice) -> np.ndarray:
        return self._stack_scores(lambda scorer: scorer.compute_scores(features, fits))

    def compute_held_out_scores(self, groups: np.ndarray, rows: np.ndarray) -> np.ndarray:
        groups = np.unique(groups, return_inverse=True)[1]
        return self._stack_scores(lambda scorer: scorer.compute_held_out_scores(groups, rows))

    def compute_terms(self, features: FusionFeatures, weights: np.ndarray) -> Iterator[ScoreTerms]:
        for index, scorer in self._scorers.items():
            yield from scorer.compute_terms(features, weights[:, :, index].astype(np.float32))

    def release_memory(self) -> None:
        for scorer in self._scorers.values():
            scorer.release_memory()

    def _stack_scores(self, compute_scores: Callable[[BaseScorer], np.ndarray]) -> np.ndarray:
        """Apply `compute_scores` to every scorer. Skipped scorers score 0."""
        stacked = np.zeros(0, np.float32)
        for index, scorer in self._scorers.items():
            check_cancellation()
            scores = compute_scores(scorer)
            if index == 0:
                stacked = np.zeros((len(SCORER_SPECS), *scores.shape), np.float32)
            stacked[index] = scores
        return np.moveaxis(stacked, 0, -1)


def _has_long_texts(batch: Batch) -> bool:
    """Return whether the extra ridge scorers are cheap relative to feature extraction."""
    mean_length = np.fromiter(map(len, batch), int, len(batch)).mean()
    return bool(len(batch) <= min(_MAX_TEXTS_PER_CHARACTER * mean_length, MAX_UNSHARDED_TEXTS))


def _map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], activity: str
) -> Iterator[Result]:
    if len(items) == 1:
        yield from track_progress(map(function, items), activity, 1)
        return
    worker_count = min(cpu_count(), _MAX_CONCURRENT_SHARDS)
    parallel = Parallel(worker_count, require="sharedmem", return_as="generator", batch_size=1)
    # The workers already use all cores, so BLAS must not start threads of its own.
    with threadpool_limits(1):
        yield from track_progress(parallel(map(delayed(function), items)), activity, len(items))


def _sample_shards_and_trials(
    batch: Batch, codes: np.ndarray, groups: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each text's shard and the trial rows, independent of class names and row order."""
    order, class_ranks = compute_canonical_order(batch, codes)
    rng = np.random.default_rng(seed)
    shard_ids = np.empty(len(codes), int)
    shard_ids[order] = _assign_shards(
        class_ranks[codes[order]], pd.factorize(groups[order])[0], rng
    )

    def count_in_group(values: np.ndarray) -> np.ndarray:
        """Count, for each text, the texts with its group and its entry of `values`."""
        cells = pd.factorize(groups * (values.max() + 1) + values)[0]
        return np.bincount(cells)[cells]

    # A trial's class must have texts outside its group, and its group must lie in one shard.
    is_eligible = count_in_group(codes) < np.bincount(codes)[codes]
    is_eligible &= count_in_group(shard_ids) == np.bincount(groups)[groups]
    max_trials = max(_MAX_TRIAL_CELLS // len(class_ranks), _MIN_TRIALS)
    if shard_ids.any():
        max_trials = min(max_trials, _MAX_SHARDED_TRIALS)
    return shard_ids, np.sort(rng.permutation(order[is_eligible[order]])[:max_trials])


def _assign_shards(codes: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return each text's shard. Small classes and groups stay whole, and shards mix classes."""
    if len(codes) <= MAX_UNSHARDED_TEXTS:
        return np.zeros(len(codes), dtype=int)
    loads = np.zeros(-(-len(codes) // TEXTS_PER_SHARD), dtype=int)
    # An oversized group is split into single texts.
    is_oversized = np.bincount(groups)[groups] > TEXTS_PER_SHARD // 2
    groups = np.where(is_oversized, -1 - np.arange(len(codes)), groups)
    _, first_rows, groups = np.unique(groups, return_index=True, return_inverse=True)
    sizes, classes = np.bincount(groups), rng.permutation(codes.max() + 1)[codes[first_rows]]
    order = np.lexsort((rng.permutation(len(sizes)), classes))
    offsets = np.cumsum(sizes[order]) - sizes[order]
    class_offsets = offsets - offsets[np.searchsorted(classes[order], classes[order])]
    # Each class is cut into chunks of whole groups, and each chunk goes to the smallest shard.
    chunk_size = TEXTS_PER_SHARD // _CHUNKS_PER_SHARD
    chunk_ids = classes[order] * len(codes) + class_offsets // chunk_size
    group_shards = np.zeros(len(sizes), dtype=int)
    for chunk in np.split(order, np.flatnonzero(np.diff(chunk_ids)) + 1):
        group_shards[chunk] = shard_id = loads.argmin()
        loads[shard_id] += sizes[chunk].sum()
    return np.unique(group_shards[groups], return_inverse=True)[1]
