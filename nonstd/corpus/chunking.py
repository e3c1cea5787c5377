"""Split texts into paragraphs, sentences and chunks, and pool them into samples of equal length.

Scores and error rates depend on text length, so texts are compared at a common length. Chunks are
cut in white space, which splits no token, and measured in white-space-delimited words, which needs
no tokenization. A case file stores the chunk size and not the offsets, so a change to the cut
points would invalidate its results.
"""

import re
from collections.abc import Sequence
from functools import cache
from itertools import islice, pairwise

lazy from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

# Joins texts that are displayed or scored as one.
TEXT_SEPARATOR = "\n\n"

_WORD = re.compile(r"\S+")
_SENTENCE_END = re.compile(r"""[.!?…]["'”’)]*$""")
# Consecutive non-blank lines.
_PARAGRAPH = re.compile(r"\S.*(?:\n[^\S\n]*\S.*)*")
# NLTK times out on a very long string, so it receives blocks of at most 10,000 characters, which
# end at sentence-final punctuation where possible.
_PUNKT_BLOCK = re.compile(r"(?=\S)(?:.{1,10000}\Z|.{1,10000}[.!?](?=\s)|.{1,10000})", re.DOTALL)
# Punkt's trained model requires a download. The untrained tokenizer needs an abbreviation list.
_ABBREVIATIONS = (
    "a.m approx apr aug ave capt cf co col corp dec dept dr e.g esp feb gen gov i.e inc jan jr "
    "jul jun lt ltd mr mrs ms mt nov oct p.m p.s ph.d prof rd rep rev sen sep sept sgt sr st "
    "u.k u.n u.s u.s.a vol vs"
)


def estimate_word_count(text: str) -> int:
    """Count white-space-delimited words. For chunking only; displayed counts come from tokens."""
    return len(text.split())


def truncate_words(text: str, word_count: int) -> str:
    """Truncate `text` after `word_count` white-space-delimited words (at least one)."""
    last_word = next(islice(_WORD.finditer(text), max(word_count - 1, 0), None), None)
    return text[: last_word.end()] if last_word else text


def find_chunk_spans(text: str, word_count: int) -> list[tuple[int, int]]:
    """Find the (start, end) offsets of near-equal chunks of about `word_count` words.

    A cut moves by up to a quarter of a chunk to the nearest end of a sentence or line.

    >>> find_chunk_spans("a b c. d e f g h", 4)
    [(0, 6), (7, 16)]
    """
    chunk_count = round(estimate_word_count(text) / word_count)
    if chunk_count < 2:
        return [(0, len(text))]
    words = list(_WORD.finditer(text))
    max_shift = len(words) // chunk_count // 4

    def is_boundary(index: int) -> bool:
        gap = text[words[index - 1].end() : words[index].start()]
        return "\n" in gap or bool(_SENTENCE_END.search(words[index - 1][0][-8:]))

    cuts = []
    for chunk_index in range(1, chunk_count):
        target = chunk_index * len(words) // chunk_count
        candidates = (target + sign * shift for shift in range(max_shift + 1) for sign in (1, -1))
        cuts.append(next(filter(is_boundary, candidates), target))
    word_ranges = pairwise([0, *cuts, len(words)])
    return [(words[start].start(), words[end - 1].end()) for start, end in word_ranges]


def split_into_chunks(text: str, word_count: int) -> list[str]:
    """Split `text` at the offsets of `find_chunk_spans`."""
    return [text[start:end] for start, end in find_chunk_spans(text, word_count)]


def build_samples(texts: Sequence[str], word_count: int) -> list[list[str]]:
    """Pool one author's texts, in order, into disjoint samples of about `word_count` words.

    A text that would overfill its sample is truncated. A sample is complete at three quarters of
    `word_count`; an incomplete last sample is dropped.
    """
    samples: list[list[str]] = []
    sample: list[str] = []
    remaining_count = word_count
    for text in texts:
        sample.append(truncate_words(text, remaining_count))
        remaining_count -= estimate_word_count(sample[-1])
        if remaining_count <= word_count // 4:
            samples.append(sample)
            sample, remaining_count = [], word_count
    return samples


def find_paragraph_spans(text: str) -> list[tuple[int, int]]:
    """Find the (start, end) offsets of paragraphs, which blank lines separate."""
    matches = _PARAGRAPH.finditer(text)
    return [(match.start(), match.start() + len(match[0].rstrip())) for match in matches]


def find_sentence_spans(text: str) -> list[tuple[int, int]]:
    """Find the (start, end) offsets of sentences, by Punkt (Kiss and Strunk, 2006).

    No sentence crosses a paragraph boundary.

    >>> find_sentence_spans("Ask Dr. Lee. She knows")
    [(0, 12), (13, 22)]
    """
    return [
        (block.start() + start, block.start() + end)
        for paragraph in find_paragraph_spans(text)
        for block in _PUNKT_BLOCK.finditer(text, *paragraph)
        for start, end in _build_sentence_tokenizer().span_tokenize(block[0])
    ]


@cache
def _build_sentence_tokenizer() -> PunktSentenceTokenizer:
    parameters = PunktParameters()
    parameters.abbrev_types = set(_ABBREVIATIONS.split())
    return PunktSentenceTokenizer(parameters)
