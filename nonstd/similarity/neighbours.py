"""M between the authors or texts of a corpus, and its decomposition by shared word."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nonstd.corpus.corpus import Corpus
from nonstd.detection.settings import Settings
from nonstd.features.counts import FeatureCounts
from nonstd.features.words import count_marks
from nonstd.similarity.measures import compute_m_matrix, compute_m_terms
from nonstd.similarity.samples import SampleKey, SampleSet


@dataclass(frozen=True)
class Comparison:
    """Mark counts of authors or texts, for comparison by Guo and Qi's M. Build one with `of`.

    Parameters
    ----------
    counts
        One row per sample, and one column per non-standard word.
    names
        The author or text id of each row.

    Examples
    --------
    >>> import nonstd
    >>> from nonstd.similarity.neighbours import Comparison
    >>> comparison = Comparison.of(nonstd.read("demo"))
    >>> comparison.table(balanced=True).shape
    (8, 8)
    >>> comparison.shared("Maya", "Tess").columns.tolist()
    ['word', 'count_a', 'count_b', 'product', 'part']
    """

    counts: FeatureCounts
    names: pd.Index

    @classmethod
    def of(
        cls, corpus: Corpus, by: SampleKey = "author", settings: Settings | None = None
    ) -> Comparison:
        """Count the marks of each author, omitting anonymous texts, or of each text (`by="id"`)."""
        samples = SampleSet.from_corpora(corpus.known if by == "author" else corpus, by=by)
        return cls.from_samples(samples, settings)

    @classmethod
    def from_samples(cls, samples: SampleSet, settings: Settings | None = None) -> Comparison:
        """Count the marks of each sample."""
        counts = samples.count_features(lambda texts: count_marks(texts, settings))
        return cls(counts, samples.names)

    def table(self, balanced: bool = False) -> pd.DataFrame:
        """Return M for all pairs, as a square table labelled with `names`."""
        values = compute_m_matrix(self.counts, self.counts, balanced)
        return pd.DataFrame(values, self.names, self.names, copy=False)

    def shared(self, a: str, b: str, balanced: bool = False) -> pd.DataFrame:
        """Return the words that `a` and `b` share, with their counts and contributions to M."""
        return compute_m_terms(self._get_row(a), self._get_row(b), balanced)

    def count_marks(self, name: str) -> int:
        """Return the total number of marks in the sample `name`."""
        return int(self._get_row(name).matrix.sum())

    def _get_row(self, name: str) -> FeatureCounts:
        return self.counts[np.array([self.names.get_loc(name)])]
