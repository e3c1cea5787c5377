"""Cosine Delta: nearest centroid on z-scored frequencies of the most frequent words."""

import numpy as np

from nonstd.corpus.batch import Batch
from nonstd.detection.settings import Settings
from nonstd.features.counts import FeatureCounts
from nonstd.features.words import count_words
from nonstd.models.base import ClassPrior, TextClassifier
from nonstd.similarity.measures import DEFAULT_DELTA_WORDS, DeltaStandardizer


class CosineDelta(TextClassifier):
    """Scores each class by the cosine between the text's z-scores and the class's mean z-scores.

    Scores range from -1 to 1, and Delta is 1 minus the score.

    Parameters
    ----------
    settings, seed
        Unused; every method accepts them.
    words
        The number of most frequent case-folded words of the training texts to compare.
    prior
        With "equal", all classes have the same weight in the means and standard deviations.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        seed: int = 0,
        words: int = DEFAULT_DELTA_WORDS,
        prior: ClassPrior = "frequency",
    ) -> None:
        self.settings = settings
        self.seed = seed
        self.words = words
        self.prior = prior

    def _learn(self, batch: Batch, codes: np.ndarray, groups: np.ndarray | None) -> None:
        counts, sizes = batch.measure(count_words), np.bincount(codes)
        weights = 1 / sizes[codes] if self.prior == "equal" else None
        self._standardizer = standardizer = DeltaStandardizer(counts, self.words, weights)
        self.words_ = standardizer.vocabulary
        frequencies = FeatureCounts(standardizer.compute_frequencies(counts), self.words_)
        sums = frequencies.sum_by_group(codes, len(sizes)).matrix
        self._centroids = standardizer.standardize(sums.toarray() / sizes[:, None])

    def _score(self, batch: Batch) -> np.ndarray:
        frequencies = self._standardizer.compute_frequencies(batch.measure(count_words))
        cosines = self._standardizer.standardize(frequencies.toarray()) @ self._centroids.T
        # Rounded, so that the order of the training texts cannot break a tie.
        return cosines.round(10)
