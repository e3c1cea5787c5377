"""Assemble the highlights, habits and variants of a questioned text between two sets of texts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import filterfalse

import numpy as np

from nonstd.corpus.chunking import TEXT_SEPARATOR
from nonstd.evidence.habits import find_habits
from nonstd.evidence.results import Evidence, Habit, Highlight
from nonstd.evidence.sentences import format_legend
from nonstd.evidence.text_index import UNMARKED, Matches, TextIndex
from nonstd.evidence.variants import build_variant_table
from nonstd.features.words import is_style_word

_MAX_TOPIC_WORDS, _MAX_HIGHLIGHTS = 6, 5_000
# The fraction of the absolute weight that is highlighted. Weaker tokens would hide the strong ones.
_HIGHLIGHTED_FRACTION = 0.85
_REPEATED_SPACES = re.compile(r" {2,}")


def build_evidence(
    questioned: TextIndex,
    first: TextIndex,
    second: TextIndex,
    character_weights: np.ndarray | None = None,
    *,
    further: Sequence[TextIndex] = (),
    basis: str = "features",
) -> Evidence:
    """Find the features of `questioned` that favour `first`, and those that favour `second`.

    Parameters
    ----------
    character_weights
        A model's contribution of each character of the questioned texts, joined by
        `TEXT_SEPARATOR`; positive favours `first`. If None, the listed habits are highlighted.
    further
        Additional columns of the variant table.
    basis
        The `SpanContributions.basis` of the weights. With "marks", only non-standard words are
        listed as habits, and all weighted tokens are highlighted.

    Examples
    --------
    >>> ann, bob = TextIndex("Ann", ["see u there"] * 15), TextIndex("Bob", ["see you there"] * 15)
    >>> build_evidence(TextIndex("note", ["u ok"]), ann, bob).habits_for[0].description
    'writes “u” for “you”'
    """
    offsets = np.cumsum([0, *(len(text) + len(TEXT_SEPARATOR) for text in questioned.texts)])
    marks_only = basis == "marks"
    habits = find_habits(questioned, first, second, marks_only)
    topic_words: tuple[str, ...] = ()
    if character_weights is None:
        highlights, basis = list(_highlight_habits(habits, offsets)), "habits"
    else:
        highlights = _highlight_tokens(questioned, character_weights, offsets)
        highlights = _select_strongest(highlights, 1.0 if marks_only else _HIGHLIGHTED_FRACTION)
        topic_words = _find_topic_words(questioned, highlights, offsets)
    return Evidence(
        first.label,
        second.label,
        format_legend(basis, first.label, second.label),
        tuple(sorted(highlights[:_MAX_HIGHLIGHTS], key=lambda highlight: highlight.start)),
        tuple(habit for habit, _ in habits if habit.weight > 0),
        tuple(habit for habit, _ in habits if habit.weight < 0),
        build_variant_table(questioned, [first, second, *further]),
        topic_words,
    )


def _highlight_habits(
    habits: list[tuple[Habit, Matches]], offsets: np.ndarray
) -> Iterator[Highlight]:
    """Divide each habit's weight among its occurrences, skipping spans that are already covered."""
    is_covered = np.zeros(offsets[-1], dtype=bool)
    for habit, matches in habits:
        shift = offsets[matches.rows]
        for start, end in zip(matches.starts + shift, matches.ends + shift, strict=True):
            if not is_covered[start:end].any():
                is_covered[start:end] = True
                yield Highlight(int(start), int(end), habit.weight / habit.uses)


def _highlight_tokens(
    questioned: TextIndex, character_weights: np.ndarray, offsets: np.ndarray
) -> list[Highlight]:
    """Sum the weights of each token or run of spaces. Both neighbours share another gap's."""
    shift = offsets[questioned.rows]
    spans = np.transpose([questioned.starts + shift, questioned.ends + shift]).tolist()
    gaps = _REPEATED_SPACES.finditer(TEXT_SEPARATOR.join(questioned.texts))
    starts, ends = np.array(sorted([*spans, *(list(gap.span()) for gap in gaps)])).reshape(-1, 2).T
    if not len(starts):
        return []
    cumulative = np.concatenate([[0], np.cumsum(character_weights)])
    midpoints = (cumulative[ends[:-1]] + cumulative[starts[1:]]) / 2
    weights = np.diff(np.concatenate([[0], midpoints, cumulative[-1:]]))
    is_nonzero = np.abs(weights) > 1e-9
    columns = (column[is_nonzero].tolist() for column in (starts, ends, weights))
    return list(map(Highlight, *columns, strict=True))


def _select_strongest(highlights: list[Highlight], fraction: float) -> list[Highlight]:
    """Return the smallest set of highlights that has `fraction` of the total absolute weight."""
    highlights = sorted(highlights, key=lambda highlight: -abs(highlight.weight))
    cumulative = np.cumsum([0, *(abs(highlight.weight) for highlight in highlights)])
    return highlights[: int(np.searchsorted(cumulative, fraction * cumulative[-1]))]


def _find_topic_words(
    questioned: TextIndex, highlights: list[Highlight], offsets: np.ndarray
) -> tuple[str, ...]:
    """Return the content words among the forms with the largest positive total weight."""
    tokens = np.flatnonzero(questioned.is_word & (questioned.categories == UNMARKED))
    starts = questioned.starts[tokens] + offsets[questioned.rows[tokens]]
    form_by_start = dict(zip(starts.tolist(), questioned.forms[tokens], strict=True))
    weights: dict[str, float] = defaultdict(float)
    for highlight in highlights:
        if form := form_by_start.get(highlight.start):
            weights[form] += highlight.weight
    ranked = sorted(weights, key=weights.__getitem__, reverse=True)[: 3 * _MAX_TOPIC_WORDS]
    positive = (form for form in ranked if weights[form] > 0)
    return tuple(filterfalse(is_style_word, positive))[:_MAX_TOPIC_WORDS]
