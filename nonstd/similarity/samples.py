"""The units of a comparison: authors with their texts pooled, or single texts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from nonstd.corpus.batch import Batch
from nonstd.corpus.corpus import Corpus
from nonstd.detection.settings import Settings
from nonstd.features.counts import FeatureCounts
from nonstd.features.words import count_total_words

SampleKey = Literal["author", "id"]
NO_AUTHOR_LABEL, _MISSING_LABEL, _MIXED_LABEL = "(no author)", "(none)", "(several)"
_MAX_UNBINNED_VALUES, _BIN_COUNT = 12, 5


@dataclass(frozen=True)
class SampleSet:
    """Texts grouped into named samples. A text without an author is always a separate sample."""

    corpora: tuple[Corpus, ...]  # not concatenated, since each caches its own measurements
    frame: pd.DataFrame  # the rows of all corpora, in order
    codes: np.ndarray  # for each text, the index of its sample
    names: pd.Index

    @classmethod
    def from_corpora(cls, *corpora: Corpus, by: SampleKey = "author") -> SampleSet:
        """Group the texts by author or by id. Samples are sorted by name."""
        corpora = tuple(corpus for corpus in corpora if len(corpus)) or corpora[:1]
        frame = pd.concat([corpus.to_frame() for corpus in corpora], ignore_index=True)
        is_anonymous = frame["author"].isna()
        labels = frame[by].fillna(frame["id"])
        while (collides := is_anonymous & labels.isin(labels[~is_anonymous])).any():
            labels = labels.mask(collides, labels + f" {NO_AUTHOR_LABEL}")
        codes, names = pd.factorize(labels, sort=True)
        return cls(corpora, frame, codes, names)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def is_anonymous(self) -> pd.Series:
        """Whether each sample has no author, indexed by sample name."""
        return self.frame["author"].isna().groupby(self.codes).all().set_axis(self.names)

    def get_metadata(self, column: str) -> pd.Series:
        """Return each sample's label in `column`. Many distinct dates or numbers are binned."""
        values = self.frame[column]
        if column == "author":
            labels = values.fillna(NO_AUTHOR_LABEL)
        else:
            labels = _bin_values(values).fillna(_MISSING_LABEL)
        by_sample = labels.groupby(self.codes)
        return by_sample.first().where(by_sample.nunique() == 1, _MIXED_LABEL).set_axis(self.names)

    def get_texts(self, name: str) -> pd.DataFrame:
        return self.frame[self.codes == self.names.get_loc(name)]

    def count_words(self, settings: Settings | None = None) -> np.ndarray:
        totals = [count_total_words(corpus.texts, settings) for corpus in self.corpora]
        return np.bincount(self.codes, np.concatenate(totals)).astype(int)

    def count_features(self, counter: Callable[[Batch], FeatureCounts]) -> FeatureCounts:
        """Apply `counter` to each corpus's texts, and sum the rows of each sample."""
        counts, *remaining = (counter(corpus.texts) for corpus in self.corpora)
        for additional in remaining:
            keys = pd.unique(np.concatenate([counts.keys, additional.keys]))
            matrices = [counts.align_to_keys(keys), additional.align_to_keys(keys)]
            counts = FeatureCounts(sparse.vstack(matrices, "csr"), keys)
        return counts.sum_by_group(self.codes, len(self))


def _bin_values(values: pd.Series) -> pd.Series:
    """Replace numbers or ISO dates with quantile ranges, if there are too many to colour."""
    present = values.dropna()
    if present.nunique() <= _MAX_UNBINNED_VALUES:
        return values
    if present.str.match(r"\d{4}-\d\d-\d\d").all():
        present = sort_keys = present.str[:10]
    elif (sort_keys := pd.to_numeric(present, errors="coerce")).isna().any():
        return values
    bin_indices = (sort_keys.rank(method="min") - 1) * _BIN_COUNT // len(sort_keys)
    bins = present[sort_keys.sort_values().index].groupby(bin_indices)
    return (bins.transform("first") + " to " + bins.transform("last")).reindex(values.index)
