"""The reference population: its sampled texts, and trials between its authors."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nonstd.corpus.batch import Batch, validate_labels
from nonstd.corpus.chunking import (
    TEXT_SEPARATOR,
    build_samples,
    estimate_word_count,
    find_chunk_spans,
    truncate_words,
)
from nonstd.corpus.duplicates import remove_copied_passages
from nonstd.detection.settings import Settings
from nonstd.progress import track_progress
from nonstd.scoring.calibration import AdaptedCalibrator, PairScores, SameAuthorCalibrator
from nonstd.scoring.embedding import StyleEmbeddings, embed_texts
from nonstd.tasks.verification.wccn import AUTHOR_FOLD_COUNT, TransformedSamples, WccnSpace

MIN_REFERENCE_AUTHORS = 8  # not counting the suspect
# Beyond these limits, more text or more trials cost far more time than they gain in accuracy.
MAX_REFERENCE_AUTHORS = 200
_MAX_AUTHOR_TEXTS, _MAX_AUTHOR_WORDS, _MAX_TEXT_WORDS = 300, 4_000, 1_000
_SUFFICIENT_QUESTIONS, _IMPOSTORS_PER_AUTHOR = 150, 20
_MAX_PARTS, _MAX_PARTS_PER_AUTHOR = 1_200, 12
_TEXT_FOLD_COUNT = 3
# An author with this many separate texts is assumed to have a chronological message history.
_MIN_HISTORY_TEXTS = 30
_CHUNK_WORDS_RANGE = (40, 300)


@dataclass(frozen=True)
class ReferenceSet:
    """`table`, `texts` and `embeddings` have one row for each sampled text, sorted by author."""

    names: list[str]
    table: pd.DataFrame  # name, author (an index into `names`), text, words, origin and fold
    texts: Batch
    embeddings: StyleEmbeddings
    chunk_words: int  # longer texts are embedded in chunks of this length
    source_texts: Batch  # all the input texts of these authors, unmodified
    source_authors: np.ndarray

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str],
        authors: Iterable[Any],
        groups: Iterable[Any] | None,
        settings: Settings | None,
        seed: int,
    ) -> ReferenceSet:
        # Sorting before shuffling makes the result independent of the input order.
        source = _assign_folds(texts, authors, groups).sort_values(["name", "text"])
        source = source.sample(frac=1, random_state=seed)
        source = source[source["name"].isin(source["name"].unique()[:MAX_REFERENCE_AUTHORS])]
        table = _sample_texts(source)
        table["author"], names = pd.factorize(table["name"])
        # Two texts longer than the reference's would score high for their length alone.
        long_text_words = table["words"].quantile(0.85) if len(table) else 0
        chunk_words = int(np.clip(long_text_words, *_CHUNK_WORDS_RANGE))
        batch = Batch(table["text"])
        return cls(
            list(names),
            table,
            batch,
            embed_in_chunks(batch, chunk_words, settings),
            chunk_words,
            Batch(source["text"]),
            names.get_indexer(pd.Index(source["name"])),
        )


@dataclass(frozen=True)
class ReferenceTrials:
    """Comparisons of a known with a questioned sample. Each array has one entry for each trial."""

    scores: PairScores
    known_authors: np.ndarray
    questioned_authors: np.ndarray
    known_words: np.ndarray
    questioned_words: np.ndarray

    @classmethod
    def concatenate(cls, parts: Sequence[ReferenceTrials]) -> ReferenceTrials:
        score_columns = zip(*(vars(part.scores).values() for part in parts), strict=True)
        _, *columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(PairScores(*map(np.concatenate, score_columns)), *map(np.concatenate, columns))

    def __getitem__(self, mask: np.ndarray) -> ReferenceTrials:
        return ReferenceTrials(*(column[mask] for column in vars(self).values()))

    @property
    def is_target(self) -> np.ndarray:
        return self.known_authors == self.questioned_authors

    @property
    def target_author_count(self) -> int:
        return len(np.unique(self.known_authors[self.is_target]))

    @property
    def separation(self) -> float:
        """The mean target score minus the mean impostor score, in impostor standard deviations."""
        targets, impostors = self.scores.values[self.is_target], self.scores.values[~self.is_target]
        return float((targets.mean() - impostors.mean()) / impostors.std()) if len(targets) else 0.0

    def fit_calibrator(self) -> AdaptedCalibrator:
        return AdaptedCalibrator(self.scores, self.known_authors, self.questioned_authors)


class ReferenceCohort:
    """The reference authors without `excluded_authors`, renumbered from 0.

    `spaces` holds the full space and the topic-free one. Trial samples are cached by length.
    """

    def __init__(
        self, reference: ReferenceSet, excluded_authors: frozenset[int], settings: Settings | None
    ) -> None:
        self._reference, self._settings = reference, settings
        authors = np.setdiff1d(np.arange(len(reference.names)), list(excluded_authors))
        table = reference.table[reference.table["author"].isin(authors)]
        self.table = table.assign(author=np.searchsorted(authors, table["author"]))
        self.author_count = len(authors)
        # Each text is its own part, unless that would exceed the limits.
        parts_per_author = min(_MAX_PARTS // len(authors), _MAX_PARTS_PER_AUTHOR)
        part_numbers = self.table.groupby("author").cumcount() % parts_per_author
        part_codes, part_ids = pd.factorize(self.table["author"] * parts_per_author + part_numbers)
        parts = reference.embeddings[table.index].pool_rows(part_codes)
        part_authors = np.asarray(part_ids) // parts_per_author
        self.spaces = [
            WccnSpace(parts, part_authors, is_topic_free) for is_topic_free in (False, True)
        ]
        self._folds = np.unique(table["fold"])[: -(-_SUFFICIENT_QUESTIONS // len(authors))].tolist()
        self._known: dict[tuple[int, int], list[TransformedSamples]] = {}
        self._questioned: dict[tuple[int, int], list[TransformedSamples]] = {}

    def run_trials(self, known_words: int, questioned_words: int) -> list[ReferenceTrials]:
        """For each of `spaces`, score every author against themselves and some impostors.

        The samples are as close to these lengths as the texts allow. Each pair is normalized
        against the other reference authors, as the case is.
        """
        trials_by_space: list[list[ReferenceTrials]] = [[] for _ in self.spaces]
        activity = "Testing on the reference authors"
        for fold in track_progress(self._folds, activity, len(self._folds)):
            known_key, questioned_key = (fold, known_words), (fold, questioned_words)
            if known_key not in self._known:
                self._known[known_key] = self._build_known_samples(*known_key)
            if questioned_key not in self._questioned:
                self._questioned[questioned_key] = self._build_questioned_samples(*questioned_key)
            samples = self._known[known_key], self._questioned[questioned_key]
            for trials, space, known, questioned in zip(
                trials_by_space, self.spaces, *samples, strict=True
            ):
                trials += self._score_trials(space, known, questioned, fold)
        return [ReferenceTrials.concatenate(trials) for trials in trials_by_space]

    def _build_known_samples(self, fold: int, word_count: int) -> list[TransformedSamples]:
        """Pool whole texts from the other folds, or from this one for an author who has none."""
        table = self.table
        is_known = table["fold"] != fold
        table = table[is_known | ~is_known.groupby(table["author"]).transform("any")]
        midpoints = table.groupby("author")["words"].cumsum() - table["words"] / 2
        table = table[(midpoints <= word_count) | ~table["author"].duplicated()]
        embeddings = self._reference.embeddings[table.index]
        return self._pool_by_author(embeddings, table["author"].to_numpy())

    def _build_questioned_samples(self, fold: int, word_count: int) -> list[TransformedSamples]:
        """Use a single text of the fold if one is long enough, and otherwise join several."""
        authors, questions = [], []
        for author, rows in self.table[self.table["fold"] == fold].groupby("author"):
            long_texts = rows["text"][rows["words"] >= word_count * 3 / 4]
            texts = (long_texts if len(long_texts) else rows["text"]).tolist()
            authors.append(author)
            questions.append(TEXT_SEPARATOR.join((build_samples(texts, word_count) or [texts])[0]))
        embeddings = embed_in_chunks(questions, self._reference.chunk_words, self._settings)
        return self._pool_by_author(embeddings, np.array(authors))

    def _pool_by_author(
        self, embeddings: StyleEmbeddings, authors: np.ndarray
    ) -> list[TransformedSamples]:
        codes, sample_authors = pd.factorize(authors)
        samples = embeddings.pool_rows(codes)
        return [space.transform(samples, sample_authors) for space in self.spaces]

    def _score_trials(
        self, space: WccnSpace, known: TransformedSamples, questioned: TransformedSamples, fold: int
    ) -> Iterator[ReferenceTrials]:
        products = known.embeddings.compute_products(questioned.embeddings)
        offsets = (questioned.authors - known.authors[:, None]) % self.author_count
        has_other_fold = np.isin(known.authors, self.table["author"][self.table["fold"] != fold])
        is_trial = (offsets <= _IMPOSTORS_PER_AUTHOR) & ((offsets > 0) | has_other_fold[:, None])
        calibrator = SameAuthorCalibrator.load()
        for author_fold in range(AUTHOR_FOLD_COUNT):
            is_held_out = known.authors % AUTHOR_FOLD_COUNT == author_fold
            rows, columns = np.nonzero(is_trial & is_held_out[:, None])
            normalized = space.normalize_products(products, known, questioned, author_fold)
            yield ReferenceTrials(
                calibrator.score_pairs(normalized)[rows, columns],
                known.authors[rows],
                questioned.authors[columns],
                known.embeddings.word_counts[rows],
                questioned.embeddings.word_counts[columns],
            )


def embed_in_chunks(
    texts: Sequence[str], chunk_words: int, settings: Settings | None
) -> StyleEmbeddings:
    """Embed each text as the mean of its chunks of about `chunk_words` words."""
    chunks_by_text = [
        [text[start:end] for start, end in find_unwrapped_chunk_spans(text, chunk_words)]
        for text in texts
    ]
    chunk_counts = list(map(len, chunks_by_text))
    if all(count == 1 for count in chunk_counts):
        return embed_texts(texts, settings)
    embeddings = embed_texts([chunk for chunks in chunks_by_text for chunk in chunks], settings)
    return embeddings.pool_rows(np.repeat(np.arange(len(texts)), chunk_counts)).as_single_texts()


def find_unwrapped_chunk_spans(text: str, chunk_words: int) -> list[tuple[int, int]]:
    """Find chunk spans that do not depend on where the lines were wrapped."""
    return find_chunk_spans(text.replace("\n", " "), chunk_words)


def _assign_folds(
    texts: Iterable[str], authors: Iterable[Any], groups: Iterable[Any] | None
) -> pd.DataFrame:
    """Tabulate the labelled texts with a fold each. A trial questions one fold against the others.

    Chunks of one text share a fold. So do adjacent messages, which share a conversation and would
    make authors more self-similar than a suspect is on another day.
    """
    text_list = list(Batch.of(texts))
    count = len(text_list)
    names = validate_labels(authors, count, "authors")
    group_labels = validate_labels([None] * count if groups is None else groups, count, "groups")
    group_codes = pd.factorize(group_labels)[0]
    origins = np.where(group_codes < 0, -1 - np.arange(count), group_codes)
    table = pd.DataFrame({"text": text_list, "name": names}, dtype=object).assign(origin=origins)
    table = table.dropna(subset="name")
    table = table.assign(name=table["name"].map(str))

    def rank_origins(rows: pd.DataFrame) -> pd.Series:
        return rows.groupby("name")["origin"].transform(lambda values: pd.factorize(values)[0])

    origin_counts = table.groupby("name")["origin"].transform("nunique")
    round_robin = rank_origins(table.sort_values("text")).sort_index() % _TEXT_FOLD_COUNT
    blocked = rank_origins(table) * _TEXT_FOLD_COUNT // origin_counts
    return table.assign(fold=round_robin.where(origin_counts < _MIN_HISTORY_TEXTS, blocked))


def _sample_texts(source: pd.DataFrame) -> pd.DataFrame:
    """Limit each author's texts and words, and remove copied passages."""
    # Interleave the folds, so that the first cannot use up an author's word limit.
    table = source.assign(rank=source.groupby(["name", "fold"]).cumcount())
    table = table.sort_values(["name", "rank"], kind="stable")
    table = table.groupby("name").head(_MAX_AUTHOR_TEXTS)
    word_counts = table["text"].map(estimate_word_count).astype(int).clip(upper=_MAX_TEXT_WORDS)
    table = table[word_counts.groupby(table["name"]).cumsum() <= _MAX_AUTHOR_WORDS]
    texts = remove_copied_passages(
        [truncate_words(text, _MAX_TEXT_WORDS) for text in table["text"]]
    )
    table = table.assign(text=texts, words=np.fromiter(map(estimate_word_count, texts), int))
    return table[table["words"] > 0].reset_index(drop=True)
