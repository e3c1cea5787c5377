"""Author segmentation: find where the author of a history or a document changes."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from nonstd.corpus.batch import Batch
from nonstd.corpus.chunking import TEXT_SEPARATOR
from nonstd.corpus.corpus import Corpus
from nonstd.detection.settings import Settings
from nonstd.evidence.habits import contrast_habits
from nonstd.evidence.highlighting import build_evidence
from nonstd.evidence.text_index import TextIndex
from nonstd.formatting import format_count, format_list
from nonstd.scoring.change_points import (
    SegmentedSequence,
    detect_change_points,
    find_passage_spans,
)
from nonstd.tasks.findings import (
    CLEARS_NOBODY,
    NOT_PROSE_WARNING,
    TOO_LITTLE_TEXT,
    FindingExplanation,
    build_text_index,
    is_mostly_nonsense,
)

_EXCERPT_TEXTS = 5  # messages or sentences on each side of a change point


class SegmentationWarning(StrEnum):
    NOT_PROSE = NOT_PROSE_WARNING


@dataclass(frozen=True)
class SegmentationResult(SegmentedSequence):
    """The result of `segment`.

    Attributes
    ----------
    changes : tuple of ChangePoint
        Each has a `position`, the range `earliest` to `latest`, and a `strength`.
    segments : tuple of WriterSegment
        They partition the input. Each has a `start`, an `end`, a `writer` and a `word_count`.
    is_document : bool
        Whether positions are character offsets into one string, rather than list indices.
    is_too_short : bool
        Whether there was too little text to test any split.
    trace : ndarray of shape (point_count, 2)
        Positions, and the smoothed first principal component of the style there.
    warnings : tuple of SegmentationWarning
    """

    warnings: tuple[SegmentationWarning, ...] = ()

    @property
    def boundaries(self) -> list[int]:
        """The position at which each new author starts."""
        return [change.position for change in self.changes]

    @property
    def headline(self) -> str:
        if self.is_too_short:
            return TOO_LITTLE_TEXT
        if not self.changes:
            return "No change found"
        return f"{format_count(len(self.changes), 'change')} of writer"

    @property
    def sentence(self) -> str:
        if self.is_too_short:
            return f"There is too little text to look for a change of writer. {CLEARS_NOBODY}."
        if not self.changes:
            return (
                f"No change of writer was found. {CLEARS_NOBODY}: a few "
                f"{'sentences' if self.is_document else 'messages'} by somebody else, or a good "
                "imitation, would not show."
            )
        unit = "character" if self.is_document else "message"
        positions = format_list(f"{position + 1:,}" for position in self.boundaries)
        writer_count = len({segment.writer for segment in self.segments})
        recurrence = " An earlier writer seems to return." * (writer_count < len(self.segments))
        return (
            f"The writer seems to change at {unit}{'s' * (len(self.changes) > 1)} {positions}."
            f"{recurrence} A change is a lead, not proof: a new device or a new reader can also "
            "change how somebody writes."
        )

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each segment, with the range and strength of the change before it."""
        rows = [
            (segment.start, segment.end, segment.writer + 1, segment.word_count)
            for segment in self.segments
        ]
        return pd.DataFrame(rows, columns=["start", "end", "writer", "words"]).assign(
            earliest=pd.array([None, *(change.earliest for change in self.changes)], "Int64"),
            latest=pd.array([None, *(change.latest for change in self.changes)], "Int64"),
            strength=pd.Series([None, *(change.strength for change in self.changes)]),
        )


def segment(texts: str | Iterable[str], *, settings: Settings | None = None) -> SegmentationResult:
    """Find where another author takes over, in a history of messages or within one document.

    Dates are not used, so a gap in time is not a change. `nonstd.scoring.change_points` describes
    the method.

    Parameters
    ----------
    texts
        Up to 50,000 messages in the order of writing, or one string of up to 500,000 words. An
        author needs at least three consecutive messages or sentences, and is rarely detected with
        fewer than 150 words.
    settings
        The detector's word list, categories and rulings.

    Returns
    -------
    SegmentationResult
        Its `boundaries` are indices into the list, or character offsets into the string.

    Examples
    --------
    >>> import nonstd
    >>> result = nonstd.segment(nonstd.read("demo-phone").texts)
    >>> len(result.boundaries), [part.writer for part in result.segments]
    (2, [0, 1, 0])
    """
    source = texts if isinstance(texts, str) else Batch.of(texts)
    sequence = detect_change_points(source, settings)
    if isinstance(source, str):
        source = [source[start:end] for start, end in find_passage_spans(source)]
    is_nonsense = not sequence.is_too_short and is_mostly_nonsense(source)
    warnings = (SegmentationWarning.NOT_PROSE,) if is_nonsense else ()
    return SegmentationResult(**vars(sequence), warnings=warnings)


def explain_change(
    corpus: Corpus, result: SegmentationResult, change_index: int, settings: Settings | None = None
) -> FindingExplanation:
    """Contrast the habits before and after a change point, and highlight the text around it."""
    before, after = result.segments[change_index : change_index + 2]
    segments = {f"{before.name} (before)": before, f"{after.name} (after)": after}
    if result.is_document:
        text, sides, side_spans = corpus.texts[0], [], []
        for label, part in segments.items():
            spans = np.array(find_passage_spans(text[part.start : part.end])) + part.start
            ids = [f"character {start + 1:,}" for start, _ in spans]
            sides.append(TextIndex(label, [text[start:end] for start, end in spans], ids, settings))
            side_spans.append(spans)
        offset = int(side_spans[0][-_EXCERPT_TEXTS:][0, 0])
        excerpt, ids = [text[offset : side_spans[1][:_EXCERPT_TEXTS][-1, 1]]], [corpus.ids[0]]
        change_offset = after.start - offset
    else:
        sides = [
            build_text_index(label, corpus, range(part.start, part.end), settings)
            for label, part in segments.items()
        ]
        first_row = max(before.start, after.start - _EXCERPT_TEXTS)
        rows = slice(first_row, min(after.end, after.start + _EXCERPT_TEXTS))
        excerpt, ids, offset = corpus.texts[rows], corpus.ids[rows].tolist(), 0
        preceding_texts = corpus.texts[first_row : after.start]
        change_offset = sum(len(text) + len(TEXT_SEPARATOR) for text in preceding_texts)
    evidence = build_evidence(TextIndex("here", excerpt, ids, settings), sides[0], sides[1])
    habits = contrast_habits(sides[0], sides[1])
    text = TEXT_SEPARATOR.join(excerpt)
    return FindingExplanation(habits, evidence, text, tuple(ids), offset, change_offset)
