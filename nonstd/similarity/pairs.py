"""The pairs of authors with the smallest style distance."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nonstd.corpus.corpus import Corpus
from nonstd.corpus.duplicates import remove_copied_passages
from nonstd.detection.settings import Settings
from nonstd.similarity.samples import SampleSet
from nonstd.similarity.spaces import build_similarity_space

_MAX_PAIRS = 100


@dataclass(frozen=True)
class RankedPairs:
    """Up to 100 pairs of authors, in ascending order of style distance.

    Attributes
    ----------
    a, b
        The two authors of each pair.
    distances
        Cosine distances, from 0 to 2. They are comparable only within one corpus.
    """

    a: tuple[str, ...]
    b: tuple[str, ...]
    distances: np.ndarray

    @property
    def sentence(self) -> str:
        """The closest pair, in plain text."""
        return (
            f"{self.a[0]} and {self.b[0]} are the most alike in style. Some pair always is, so "
            "this does not show them to be one person: nonstd.link tests that."
        )

    def to_frame(self) -> pd.DataFrame:
        """Return one row per pair, with the columns `a`, `b` and `distance`."""
        return pd.DataFrame({"a": self.a, "b": self.b, "distance": self.distances})


def alike_pairs(corpus: Corpus, *, settings: Settings | None = None) -> RankedPairs:
    """Rank pairs of authors by style distance. `nonstd.link` decides if a pair is one person.

    Parameters
    ----------
    corpus
        Texts by 2 to 5,000 authors. Texts without an author are ignored. Copied passages are
        removed, so that an author who reposts another does not rank as close to them.
    settings
        The detector's settings. None uses the defaults.

    Returns
    -------
    RankedPairs
        The closest pairs, closest first.

    Examples
    --------
    >>> import nonstd
    >>> from nonstd.similarity.pairs import alike_pairs
    >>> alike_pairs(nonstd.read("demo-accounts")).to_frame().shape
    (36, 3)
    """
    frame = corpus.known.to_frame().assign(text=remove_copied_passages(corpus.known.texts))
    samples = SampleSet.from_corpora(Corpus(frame))
    space = build_similarity_space(samples, "style", settings=settings)
    rows, columns = np.triu_indices(len(space.names), 1)
    distances = space.compute_distances().to_numpy()[rows, columns]
    order = np.argsort(distances, kind="stable")[:_MAX_PAIRS]
    names = space.names
    return RankedPairs(tuple(names[rows[order]]), tuple(names[columns[order]]), distances[order])
