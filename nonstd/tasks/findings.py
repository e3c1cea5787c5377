"""What clustering, linking and segmentation share: an explanation type, a check and sentences.

An explanation's habits are counted after the finding, in the texts that it was made on. They
describe the finding and are not independent evidence for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nonstd.corpus.batch import Batch
from nonstd.corpus.chunking import truncate_words
from nonstd.corpus.corpus import Corpus
from nonstd.detection.settings import Settings
from nonstd.evidence.results import Evidence, Habit
from nonstd.evidence.text_index import TextIndex
from nonstd.features.genre import is_nonsense

CLEARS_NOBODY = "This clears nobody"
TOO_LITTLE_TEXT = "Too little text"  # the headline when nothing was compared
NOT_PROSE_WARNING = "Most of these texts are not running English, on which alone this was measured."

_MAX_INDEXED_CHARACTERS = 300_000
_MAX_CHECKED_TEXTS, _MAX_CHECKED_WORDS = 200, 100


@dataclass(frozen=True)
class FindingExplanation:
    """The habits behind a group, a link or a change point, and an excerpt with highlights."""

    habits: tuple[Habit, ...]
    evidence: Evidence  # its highlights are offsets into `text`
    text: str
    ids: tuple[str, ...]  # of the texts that `text` joins
    start: int = 0  # the offset of `text` in its source, if it is part of one text
    change_offset: int = 0  # the offset in `text` at which the new author starts


def build_text_index(
    label: str,
    corpus: Corpus,
    rows: Sequence[int] | np.ndarray,
    settings: Settings | None,
    max_characters: int = _MAX_INDEXED_CHARACTERS,
) -> TextIndex:
    """Index these rows as plain strings, since a view of the batch would have all of it scanned."""
    texts = [corpus.texts[row] for row in rows]
    return TextIndex(label, texts, corpus.ids[np.asarray(rows)], settings, max_characters)


def is_mostly_nonsense(texts: Sequence[str]) -> bool:
    """Return whether most of an evenly spaced sample of `texts` is not English prose."""
    step = len(texts) // _MAX_CHECKED_TEXTS + 1
    sample = Batch(truncate_words(text, _MAX_CHECKED_WORDS) for text in texts[::step])
    return bool(len(sample) and is_nonsense(sample).mean() > 0.5)
