"""Search a corpus for words, phrases and wildcard patterns, and list the matches in context."""

import fnmatch
import math
import re
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Literal

import numpy as np
import pandas as pd

from nonstd.corpus.batch import Batch, validate_text
from nonstd.corpus.corpus import Corpus
from nonstd.detection.scanner import find_marks
from nonstd.detection.settings import Settings
from nonstd.detection.tokenizer import (
    TokenArrays,
    fold_spelling,
    tokenise,
    transform_spellings,
    truncate_runs,
)
from nonstd.errors import InputError

CONTEXT_LENGTH = 60  # characters on each side of a match
_SORT_TOKEN_COUNT = 3
# The longest date range, in days, for each pandas period. Longer ranges use years.
_MAX_DAYS_BY_PERIOD = {"D": 21, "W": 180, "M": 1_100, "Q": 3_000}
_PER_MATCH_FIELDS = ("rows", "starts", "ends", "is_marked", "token_indices", "token_counts")

_MAX_TERMS, _MAX_PHRASES, _MAX_EXPANSIONS = 50, 50, 6
# A single star is a wildcard. Consecutive stars (f**k) and the bar of :| are literal.
_QUERY_WORD = r"(?:[\w'-]|(?<!\*)\*(?!\*))++"
_QUERY_TERM = re.compile(rf"(?<![\w*'-])({_QUERY_WORD}(?:\|{_QUERY_WORD})*)(?![\w*])")
_CHARACTER_RUN = re.compile(r"(.)\1\1")
# A bar next to a space or a quotation mark separates phrases, except the bar of :|
_PHRASE_SEPARATOR = re.compile(
    r"""(?<=\S)\s+\|\s*(?=\S)|(?<=[\w*"”])\|\s+(?=\S)|(?<=["”])\||\|(?=["“])"""
)
_QUOTED_PHRASE = re.compile(r"""["“„]([^"“”]+)["”“]|['‘](\S+\s.*)['’]""")


@dataclass(frozen=True)
class Concordance:
    """The matches of `find_uses`. Rates are matches per 1,000 words.

    Attributes
    ----------
    corpus
        The corpus that was searched.
    rows, starts, ends
        Each match's text index and character offsets.
    is_marked
        Whether any token of the match is a mark.
    token_indices, token_counts
        The corpus-wide index of each match's first token, and its length in tokens.
    word_counts
        The word count of every text in the corpus.
    """

    corpus: Corpus
    rows: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    is_marked: np.ndarray
    token_indices: np.ndarray
    token_counts: np.ndarray
    word_counts: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, indices: np.ndarray) -> Concordance:
        return replace(self, **{name: getattr(self, name)[indices] for name in _PER_MATCH_FIELDS})

    def select_author(self, author: str) -> Concordance:
        """Keep the matches in texts by `author`."""
        return self[(self.corpus.authors == author)[self.rows]]

    def select_spelling(self, word: str) -> Concordance:
        """Keep the phrases, and the single tokens that equal `word` apart from case."""
        tokens = self.corpus.texts.measure(tokenise)
        is_equal = (tokens.folded == fold_spelling(word))[tokens.ids[self.token_indices]]
        return self[is_equal | (self.token_counts > 1)]

    def count_spellings(self) -> pd.Series:
        """Count the single-token matches by folded spelling, most frequent first."""
        tokens = self.corpus.texts.measure(tokenise)
        type_ids = tokens.ids[self.token_indices[self.token_counts == 1]]
        return pd.Series(tokens.folded[type_ids]).value_counts()

    def sorted(self, side: Literal["left", "right"]) -> Concordance:
        """Sort alphabetically by the three nearest tokens on `side`, nearest first."""
        if side not in ("left", "right"):
            raise InputError(f'side is {side!r}; expected "left" or "right".')
        tokens = self.corpus.texts.measure(tokenise)
        offsets = np.arange(_SORT_TOKEN_COUNT)[:, None]
        if side == "left":
            indices = self.token_indices - 1 - offsets
        else:
            indices = self.token_indices + self.token_counts + offsets
        in_text = (indices >= tokens.bounds[self.rows]) & (indices < tokens.bounds[self.rows + 1])
        type_ids = tokens.ids.take(indices, mode="clip")
        used_ids = np.flatnonzero(np.bincount(type_ids.ravel(), minlength=len(tokens.types)))
        forms = tokens.folded[used_ids].tolist()
        rank_by_form = {form: rank for rank, form in enumerate(sorted(set(forms)), start=1)}
        ranks = np.zeros(len(tokens.types), dtype=np.int32)
        ranks[used_ids] = [rank_by_form[form] for form in forms]
        return self[np.lexsort((ranks[type_ids] * in_text)[::-1])]

    def count_by_author(self) -> pd.DataFrame:
        """Return the columns author, uses, marked and texts, by descending uses."""
        table = self._count_by_text().groupby(self.corpus.authors).sum().rename_axis("author")
        table = table.loc[table["uses"] > 0, ["uses", "marked", "texts"]].reset_index()
        return table.sort_values("uses", ascending=False, kind="stable", ignore_index=True)

    def rates(self, by: str = "author") -> pd.DataFrame:
        """Return uses, texts, words and rate for each value of the column `by`.

        Values without a match are included. Rows are sorted by descending rate.
        """
        table = _compute_rates(self._count_by_text(), self.corpus.column(by))
        table = table.rename_axis(by).reset_index(allow_duplicates=True)
        return table.iloc[np.argsort(-table.iloc[:, -1], kind="stable")].reset_index(drop=True)

    def over_time(self, author: str | None = None) -> pd.DataFrame:
        """Return date, uses, texts, words and rate for each period with texts (by `author`).

        The period is a day, week, month, quarter or year, depending on the corpus's date range,
        and `date` is its first day. Undated texts are omitted.
        """
        has_dates = "date" in self.corpus.columns
        values = self.corpus.column("date") if has_dates else np.full(len(self.corpus), None)
        utc_dates = pd.to_datetime(pd.Series(values), format="ISO8601", errors="coerce", utc=True)
        dates = utc_dates.dt.tz_localize(None)
        days = (dates.max() - dates.min()).days if dates.notna().any() else 0
        period = next((name for name, limit in _MAX_DAYS_BY_PERIOD.items() if days <= limit), "Y")
        periods = dates.dt.to_period(period).dt.start_time
        if author is not None:
            periods = periods.where(self.corpus.authors == author)
        return _compute_rates(self._count_by_text(), periods).rename_axis("date").reset_index()

    def in_context(self, selection: slice = slice(None)) -> pd.DataFrame:
        """Return keyword-in-context lines: author, before, word, after, marked and id."""
        rows = self.rows[selection]
        texts = [self.corpus.texts[row] for row in rows]
        spans = zip(texts, self.starts[selection], self.ends[selection], strict=True)
        lines = [
            (
                text[max(0, start - CONTEXT_LENGTH) : start],
                text[start:end],
                text[end : end + CONTEXT_LENGTH],
            )
            for text, start, end in spans
        ]
        table = pd.DataFrame(lines, columns=["before", "word", "after"], dtype="str")
        table.insert(0, "author", self.corpus.authors[rows])
        return table.assign(marked=self.is_marked[selection], id=self.corpus.ids[rows])

    def _count_by_text(self) -> pd.DataFrame:
        counts = np.bincount(self.rows, minlength=len(self.corpus))
        return pd.DataFrame(
            {
                "uses": counts,
                "marked": np.bincount(self.rows[self.is_marked], minlength=len(self.corpus)),
                "texts": np.minimum(counts, 1),
                "words": self.word_counts,
            }
        )


def find_uses(
    corpus: Corpus, word: str, settings: Settings | None = None, wildcards: bool = True
) -> Concordance:
    """Search a corpus, ignoring case and the length of character runs beyond three.

    Parameters
    ----------
    corpus
        The texts to search.
    word
        A word, symbol or phrase, standard or not.
    settings
        The detector's settings, which determine the matches that are marks.
    wildcards
        Interpret the query syntax. `*` matches any letters (`defin*`) or, alone, any one word
        (`could * been`). `|` separates alternative words (`while|whilst`) or phrases
        (`going to | gonna`). Quotation marks around a phrase are dropped.

    Returns
    -------
    Concordance
        The matches in corpus order.

    Examples
    --------
    >>> import pandas as pd
    >>> from nonstd import Corpus
    >>> texts = ["I could of been", "we could have been lol"]
    >>> corpus = Corpus(pd.DataFrame({"id": ["1", "2"], "author": ["Ann", "Bo"], "text": texts}))
    >>> find_uses(corpus, "could * been").sorted("left").in_context()["word"].tolist()
    ['could of been', 'could have been']
    """
    tokens, marks = corpus.texts.measure(tokenise), find_marks(corpus.texts, settings)
    first, token_counts = find_matches(tokens, validate_text(word, "word"), wildcards)
    last = first + token_counts - 1
    mark_indices = tokens.bounds[marks.rows] + marks.token_indices
    return Concordance(
        corpus,
        rows=get_text_rows(tokens, first),
        starts=tokens.starts[first],
        ends=tokens.starts[last] + tokens.lengths[tokens.ids[last]],
        is_marked=np.searchsorted(mark_indices, first) < np.searchsorted(mark_indices, last + 1),
        token_indices=first,
        token_counts=token_counts,
        word_counts=marks.word_counts,
    )


def split_query(query: str) -> list[str]:
    """Split a query into its alternative phrases, without their quotation marks.

    A bar inside a word separates alternatives for that word, as in `could have|of been`. If the
    two sides share their first or last word, as in `see you|see u`, it separates phrases.

    >>> split_query('see you|see u | "bye now"')
    ['see you', 'see u', 'bye now']
    """
    phrases: list[str] = []
    for phrase in _PHRASE_SEPARATOR.split(query.strip()):
        if match := _QUOTED_PHRASE.fullmatch(phrase):
            phrase = match[1] or match[2]
        alternatives = phrase.split("|")
        word_lists = [fold_spelling(alternative).split() for alternative in alternatives]
        phrases += alternatives if _are_parallel_phrases(word_lists) else [phrase]
    if len(phrases) > _MAX_PHRASES:
        raise InputError(
            f"The search has {len(phrases):,} phrases, but takes up to {_MAX_PHRASES} phrases. "
            "Search for fewer."
        )
    return phrases


def expand_query(query: str) -> list[str]:
    """Return `split_query(query)` with word alternatives expanded, up to six per phrase.

    >>> expand_query("could have|of | lol")
    ['could have', 'could of', 'lol']
    """
    expansions: list[str] = []
    for phrase in split_query(query):
        alternatives = [
            word.split("|") if _QUERY_TERM.fullmatch(word) else [word] for word in phrase.split()
        ]
        can_expand = math.prod(map(len, alternatives)) <= _MAX_EXPANSIONS
        expansions += map(" ".join, product(*alternatives)) if can_expand else [phrase]
    return expansions


def find_matches(tokens: TokenArrays, query: str, wildcards: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the ascending index of each match's first token, and its length in tokens.

    Of several phrases that match at one token, the longest is returned.
    """
    phrases = split_query(query) if wildcards else [query]
    matches = [_find_phrase(tokens, phrase, wildcards) for phrase in phrases]
    matches.sort(key=lambda match: -match[1])
    lengths = np.concatenate([np.full(len(starts), length) for starts, length in matches])
    starts, first = np.unique(np.concatenate([starts for starts, _ in matches]), return_index=True)
    return starts, lengths[first]


def get_text_rows(tokens: TokenArrays, token_indices: np.ndarray) -> np.ndarray:
    """Return the text index of each of `token_indices`."""
    return np.searchsorted(tokens.bounds, token_indices, side="right") - 1


def _compute_rates(counts_by_text: pd.DataFrame, groups: np.ndarray | pd.Series) -> pd.DataFrame:
    table = counts_by_text.drop(columns="marked").groupby(groups).sum()
    table = table[table["words"] > 0]
    return table.assign(rate=1000 * table["uses"] / table["words"])


def _are_parallel_phrases(word_lists: list[list[str]]) -> bool:
    """Return whether a list has several words and adjacent lists share a first or last word."""
    if not all(word_lists) or max(map(len, word_lists)) < 2:
        return False
    return any(a[0] == b[0] or a[-1] == b[-1] for a, b in pairwise(word_lists))


def _find_phrase(tokens: TokenArrays, phrase: str, wildcards: bool) -> tuple[np.ndarray, int]:
    """Return the token indices at which `phrase` starts, and its length in tokens."""
    chunks = fold_spelling(phrase).split()
    terms = [term for chunk in chunks for term in _parse_terms(tokens, chunk, wildcards)]
    if len(terms) > _MAX_TERMS:
        raise InputError(
            f"The phrase has {len(terms):,} words, but a search takes up to {_MAX_TERMS} words. "
            "Search for a part of it."
        )
    if terms and all(is_pattern and not term.strip("*|") for term, is_pattern in terms):
        raise InputError("A star alone finds every word. Add some letters or a word beside it.")
    if not terms:
        return np.zeros(0, dtype=int), 0
    # The longest term is probably the most selective, so it is matched first.
    anchor, *offsets = sorted(range(len(terms)), key=lambda i: -len(terms[i][0].strip("*")))
    starts = np.flatnonzero(_match_types(tokens, *terms[anchor])[tokens.ids]) - anchor
    if offsets:
        rows = get_text_rows(tokens, starts + anchor)
        starts_in_text = starts >= tokens.bounds[rows]
        starts = starts[starts_in_text & (starts + len(terms) <= tokens.bounds[rows + 1])]
    for offset in offsets:
        if len(starts):
            starts = starts[_match_types(tokens, *terms[offset])[tokens.ids[starts + offset]]]
    return starts, len(terms)


def _parse_terms(tokens: TokenArrays, chunk: str, wildcards: bool) -> list[tuple[str, bool]]:
    """Split a whitespace-free chunk into one (term, is_pattern) per token: `why?` gives two."""
    if not chunk:
        return []
    for match in _QUERY_TERM.finditer(chunk) if wildcards else ():
        if "*" in match[0] or "|" in match[0]:
            prefix = _parse_terms(tokens, chunk[: match.start()], False)
            return [*prefix, (match[0], True), *_parse_terms(tokens, chunk[match.end() :], True)]
    # Folding can change tokenization (:D is an emoticon, :d is not), so try the whole chunk first.
    if chunk.isalpha() or _match_types(tokens, chunk, False).any():
        return [(chunk, False)]
    chunk_tokens = Batch([chunk]).measure(tokenise)
    return [(term, False) for term in chunk_tokens.folded[chunk_tokens.ids]]


def _match_types(tokens: TokenArrays, term: str, is_pattern: bool) -> np.ndarray:
    """Return a mask of the token types that match `term` after folding and truncating runs."""
    if term == "*" and is_pattern:
        return tokens.is_word
    has_run = _CHARACTER_RUN.search(term)
    forms = transform_spellings(truncate_runs, tokens.folded) if has_run else tokens.folded
    if not is_pattern:
        return forms == truncate_runs(term)
    alternatives = truncate_runs(term).split("|")
    pattern = re.compile("|".join(map(fnmatch.translate, alternatives)))
    return np.fromiter(map(bool, map(pattern.match, forms)), bool, len(forms))
