"""Closed-set ranking: fit a method on labelled texts, rank the classes, and explain the ranking.

A *question* is a sequence of texts by one unknown author, which are scored together.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax

from nonstd.corpus.batch import Batch, validate_labels
from nonstd.corpus.chunking import TEXT_SEPARATOR, estimate_word_count, find_chunk_spans
from nonstd.corpus.corpus import Corpus
from nonstd.corpus.duplicates import compute_duplicate_keys
from nonstd.detection.scanner import find_marks
from nonstd.detection.settings import Settings
from nonstd.errors import InputError
from nonstd.evaluation.splitters import CrossValidationDataset
from nonstd.evidence.highlighting import build_evidence
from nonstd.evidence.results import AbstentionReason, Candidate, Evidence
from nonstd.evidence.sentences import format_few_texts_note, format_unscored
from nonstd.evidence.text_index import TextIndex
from nonstd.features.genre import is_nonsense
from nonstd.features.views import SpanContributions
from nonstd.formatting import format_list, format_ordinal, format_percent, format_quotation
from nonstd.models.base import CalibratedClassifier, find_top_classes
from nonstd.models.blocked_kfold import compute_relative_positions, has_serial_correlation
from nonstd.models.registry import DEFAULT_METHOD, check_training_size, get_method
from nonstd.progress import track_progress

FOLD_COUNT = 4
MIN_PROSE_WORDS = 4
MIN_RELIABLE_TEXTS = 5  # for each class

_MAX_CANDIDATES, _MAX_TABLE_CANDIDATES = 50, 6
_MAX_EFFECTIVE_CHUNKS, _MIN_CHUNK_WORDS = 16, 10
_MAX_SURVEYED_TEXTS = 300


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The labelled texts of a case, with their ids."""

    dataset: CrossValidationDataset
    ids: np.ndarray
    is_ordered: bool  # whether consecutive texts of a class are correlated
    source_corpus: Corpus | None = None

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str],
        labels: Iterable[Any],
        groups: Iterable[Any] | None = None,
        dates: Iterable[Any] | None = None,
    ) -> Self:
        """Texts with equal `groups` are not independent, and `dates` order each class's texts."""
        _require_two_classes(labels := validate_labels(labels))
        dataset = CrossValidationDataset.from_texts(
            texts, labels, FOLD_COUNT, origins=groups, dates=dates
        )
        ids = np.array([f"known text {row + 1}" for row in dataset.rows], dtype=object)
        return cls._from_dataset(dataset, ids)

    @classmethod
    def from_corpus(cls, corpus: Corpus, label: str = "author") -> Self:
        """Use the texts with a value in the column `label`, grouped by author if it is another."""
        if label in corpus.columns:
            _require_two_classes(corpus.column(label))
        dataset = CrossValidationDataset.from_corpus(corpus, label, folds=FOLD_COUNT)
        return cls._from_dataset(dataset, corpus.ids[dataset.rows], corpus.take(dataset.rows))

    @classmethod
    def _from_dataset(
        cls, dataset: CrossValidationDataset, ids: np.ndarray, corpus: Corpus | None = None
    ) -> Self:
        """Without serial correlation, order by content hash, so the row order has no effect."""
        positions = compute_relative_positions(dataset.codes, dataset.dates)
        if not (is_ordered := has_serial_correlation(dataset.texts, dataset.codes, positions)):
            hashes = compute_duplicate_keys(dataset.texts) >> np.uint64(33)
            dataset = replace(
                dataset, dates=hashes.astype("datetime64[s]").astype(str).astype(object)
            )
        return cls(dataset, ids, is_ordered, corpus)

    def __len__(self) -> int:
        return len(self.dataset)

    @property
    def texts(self) -> Batch:
        return self.dataset.texts

    @cached_property
    def word_counts(self) -> np.ndarray:
        """Each text's estimated word count."""
        return np.array(list(map(estimate_word_count, self.texts)))

    @cached_property
    def group_counts(self) -> np.ndarray:
        """Each class's number of independent texts or, for another label, of authors."""
        return np.bincount(np.unique([self.dataset.codes, self.dataset.groups], axis=1)[0])

    @cached_property
    def corpus(self) -> Corpus:
        """The texts as a corpus: the source corpus if there is one, which caches its features."""
        columns = {"id": self.ids, "author": self.dataset.labels, "text": list(self.texts)}
        return self.source_corpus or Corpus(pd.DataFrame(columns))

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self, dataset=self.dataset.take(rows), ids=self.ids[rows], source_corpus=None
        )

    def get_class_rows(self, class_index: int) -> np.ndarray:
        return np.flatnonzero(self.dataset.codes == class_index)


@dataclass(frozen=True)
class QuestionChunks:
    """The separately scored chunks of some questions. Arrays have shape (chunk_count,)."""

    texts: Batch
    question_indices: np.ndarray  # ascending
    starts: np.ndarray  # character offsets in the question's texts, joined by TEXT_SEPARATOR
    weights: np.ndarray  # of the chunk's scores in the question's

    def sum_by_question(self, values: np.ndarray) -> np.ndarray:
        """Return the weighted sums of rows: (chunk_count, ...) to (question_count, ...)."""
        coordinates = (self.question_indices, np.arange(len(self.question_indices)))
        return sparse.csr_array((self.weights, coordinates)) @ values


@dataclass(frozen=True)
class Ranking:
    """The class scores of one question, or the reason why it was not scored."""

    texts: Sequence[str]  # without duplicates
    word_count: int
    mark_count: int
    language: str | None  # None for English
    scores: np.ndarray | None  # shape (class_count,); None if the question was not scored
    reason: AbstentionReason | None

    @property
    def top_index(self) -> int | None:
        """The class with the highest score; None without scores, and for a tie."""
        if self.scores is None:
            return None
        indices = np.flatnonzero(find_top_classes(self.scores))
        return int(indices[0]) if len(indices) == 1 else None

    @property
    def unscored_sentence(self) -> str:
        """Why `scores` is None, for analysts."""
        reason = self.reason or AbstentionReason.NO_SCORE
        return format_unscored(reason, self.word_count, self.mark_count, self.language)


class CandidateRanker:
    """Rank the classes of a training set for any number of questions, with a uniform prior.

    Parameters
    ----------
    method
        The name of a method in `nonstd.models.registry.METHODS`.
    settings
        The detector's settings.

    Attributes
    ----------
    training_set_, model_
        The training set, and the method's classifier fitted on it.
    class_names_, class_sizes_
        Each class's label and number of texts, in the order of the score columns.

    Examples
    --------
    >>> known = TrainingSet.from_texts(["lol that was good", "omg that was bad"], ["Ann", "Bob"])
    >>> ranker = CandidateRanker("unification").fit(known)
    >>> [ranking] = ranker.rank_questions([["well lol"]])
    >>> ranker.class_names_[ranking.top_index], ranker.explain("well lol").runner_up
    ('Ann', 'Bob')
    """

    def __init__(self, method: str = DEFAULT_METHOD, settings: Settings | None = None) -> None:
        self.method, self.settings = method, settings

    def fit(self, known: Corpus | TrainingSet, label: str = "author") -> Self:
        """Fit the method. For a corpus, `label` is the column to predict."""
        if isinstance(known, Corpus):
            known = TrainingSet.from_corpus(known, label)
        self.training_set_, dataset = known, known.dataset
        self.class_names_ = [str(name) for name in dataset.classes]
        self.class_sizes_ = np.bincount(dataset.codes)
        self.model_ = model = get_method(self.method).build_classifier(settings=self.settings)
        check_training_size(model, len(dataset), len(dataset.classes))
        options = {"prior": "equal", "shuffle": dataset.shuffle}
        model.set_params(**{name: options[name] for name in options.keys() & model.get_params()})
        dates = dataset.dates if known.is_ordered else None
        model.fit(dataset.texts, dataset.codes, dataset.groups, dates)
        self.is_calibrated_ = isinstance(model, CalibratedClassifier)
        self._cache: dict[Hashable, Any] = {}
        return self

    def get_cached[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Memoize `compute()` for this training set, so that a later question refits nothing."""
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]

    def chunk_questions(self, questions: Sequence[Sequence[str]]) -> QuestionChunks:
        """Split questions into distinct chunks of about the length of a long training text.

        Log odds are calibrated on the training texts. A much longer text would reach scores
        outside the calibrated range, whoever wrote it. Other methods get one chunk per question.
        """
        chunk_starts = [self._find_chunk_starts(texts) for texts in questions]
        return QuestionChunks(
            Batch(text for starts in chunk_starts for text in starts),
            np.repeat(np.arange(len(questions)), list(map(len, chunk_starts))),
            np.array([start for starts in chunk_starts for start in starts.values()]),
            np.concatenate([_compute_pooling_weights(starts) for starts in chunk_starts]),
        )

    def score_chunks(self, chunks: QuestionChunks) -> np.ndarray:
        """Return scores of shape (question_count, class_count); NaN where the method abstains."""
        return chunks.sum_by_question(self.model_.predict_scores(chunks.texts))

    def score_questions(self, questions: Sequence[Sequence[str]]) -> np.ndarray:
        return self.score_chunks(self.chunk_questions(questions))

    def rank_questions(self, questions: Sequence[Sequence[str]]) -> list[Ranking]:
        """Score the questions that have words, are prose and are in a training text's language."""
        chunks = self.chunk_questions(questions)
        return self._build_rankings(questions, chunks, self.score_chunks(chunks), min_words=1)

    def list_candidates(self, scores: np.ndarray, show_ranks: bool = False) -> list[Candidate]:
        """List the top 50 classes. `show_ranks` displays ranks instead of probabilities."""
        probabilities = softmax(scores) if self.is_calibrated_ else None
        candidates = []
        for index in np.argsort(-scores, kind="stable")[:_MAX_CANDIDATES]:
            probability = None if probabilities is None else float(probabilities[index])
            if probability is None:
                display = f"{scores[index]:.3g}"
            elif show_ranks:
                display = format_ordinal(int(np.sum(scores > scores[index])) + 1)
            else:
                display = format_percent(probability)
            name, size = self.class_names_[index], int(self.class_sizes_[index])
            candidates.append(Candidate(name, float(scores[index]), probability, display, size))
        return candidates

    def list_notes(self) -> tuple[str, ...]:
        """Return a note for analysts if a class has too few independent texts."""
        indices = np.flatnonzero(self.training_set_.group_counts < MIN_RELIABLE_TEXTS)
        if not len(indices):
            return ()
        names = (self.class_names_[index] for index in indices)
        return (format_few_texts_note(names, MIN_RELIABLE_TEXTS),)

    def explain(self, question: str | Sequence[str], rival: str | None = None) -> Evidence | None:
        """Return the evidence between the top class and `rival`, by default the second.

        The result is None if the method abstains. Highlights are offsets into the question's
        texts, joined by `TEXT_SEPARATOR`.
        """
        return self.explain_questions([validate_question(question)], rival)[0]

    def explain_questions(
        self, questions: Sequence[Sequence[str]], rival: str | None = None
    ) -> list[Evidence | None]:
        """Run `explain` on several questions, which are tokenized and scored in one batch."""
        names = self.class_names_
        if rival is not None and str(rival) not in names:
            raise InputError(
                f"The rival {format_quotation(str(rival))} is not a candidate. "
                f"Choose from {format_list(names)}."
            )
        evidence: list[Evidence | None] = [None] * len(questions)
        if not questions:
            return evidence
        chunks, class_orders = self.chunk_questions(questions), dict[int, list[int]]()
        for index, scores in enumerate(self.score_chunks(chunks)):
            if not np.isnan(scores).any() and any(map(str.strip, questions[index])):
                top_index, *other_indices = np.argsort(-scores, kind="stable").tolist()
                other_indices.sort(key=lambda class_index: names[class_index] != str(rival))
                class_orders[index] = [top_index, *other_indices][:_MAX_TABLE_CANDIDATES]
        class_pairs = {index: (order[0], order[1]) for index, order in class_orders.items()}
        contributions = self.compute_contributions(chunks, class_pairs)
        all_texts = Batch(text for question in questions for text in question)
        bounds = np.cumsum([0, *map(len, questions)])

        for index in track_progress(class_orders, "Gathering evidence", len(class_orders)):
            texts = all_texts.take(np.arange(bounds[index], bounds[index + 1]))
            weights = np.zeros(len(TEXT_SEPARATOR.join(texts)))
            rows = np.flatnonzero(chunks.question_indices == index).tolist()
            for row in rows:
                start, length = chunks.starts[row], len(chunks.texts[row])
                chunk_weights = contributions[row].to_character_weights(length)
                weights[start : start + length] = chunks.weights[row] * chunk_weights
            ids = ["questioned"] * len(texts)
            questioned = TextIndex("The questioned text", texts, ids, self.settings, inf)
            first, second, *further = map(self._get_class_text_index, class_orders[index])
            basis = contributions[rows[0]].basis
            evidence[index] = build_evidence(
                questioned, first, second, weights, further=further, basis=basis
            )
        return evidence

    def compute_contributions(
        self, chunks: QuestionChunks, class_pairs: Mapping[int, tuple[int, int]]
    ) -> dict[int, SpanContributions]:
        """Decompose the score difference of each question's class pair, for each of its chunks.

        `class_pairs` is keyed by question index, and the result by chunk index.
        """
        questions_by_pair = defaultdict(list)
        for question_index, pair in class_pairs.items():
            questions_by_pair[pair].append(question_index)
        contributions: dict[int, SpanContributions] = {}
        for pair, question_indices in questions_by_pair.items():
            rows = np.flatnonzero(np.isin(chunks.question_indices, question_indices))
            explanations = self.model_.explain(chunks.texts.take(rows), *pair)
            contributions.update(zip(rows.tolist(), explanations, strict=True))
        return contributions

    def _build_rankings(
        self,
        questions: Sequence[Sequence[str]],
        chunks: QuestionChunks,
        scores: np.ndarray,
        min_words: int,
    ) -> list[Ranking]:
        joined = [TEXT_SEPARATOR.join(texts) for texts in questions]
        batch = chunks.texts if joined == list(chunks.texts) else Batch(joined)
        marks, is_prose = find_marks(batch, self.settings), ~is_nonsense(batch)
        rankings = []
        for row, texts in enumerate(questions):
            word_count, mark_count = int(marks.word_counts[row]), int(marks.counts[row])
            language, reason = marks.languages[row], None
            if word_count < min_words:
                reason = AbstentionReason.TOO_SHORT
            elif language and language not in self.get_cached("languages", self._find_languages):
                reason = AbstentionReason.OTHER_LANGUAGE
            elif (
                not is_prose[row]
                and word_count >= MIN_PROSE_WORDS
                and self.get_cached("is prose", self._is_training_set_prose)
            ):
                reason = AbstentionReason.NOT_PROSE
            elif np.isnan(scores[row]).any():
                reason = self._diagnose_missing_scores(joined[row], mark_count)
            distinct, row_scores = list(dict.fromkeys(texts)), None if reason else scores[row]
            rankings.append(Ranking(distinct, word_count, mark_count, language, row_scores, reason))
        return rankings

    def _diagnose_missing_scores(self, text: str, mark_count: int) -> AbstentionReason:
        if self.model_.explain([text], 0, 1)[0].basis != "marks":
            return AbstentionReason.NO_SCORE
        return AbstentionReason.NO_SHARED_MARKS if mark_count else AbstentionReason.NO_MARKS

    def _get_survey_sample(self) -> Batch:
        texts = self.training_set_.texts
        step = len(texts) // _MAX_SURVEYED_TEXTS + 1
        return self.get_cached("survey sample", lambda: Batch(texts[::step]))

    def _find_languages(self) -> set[str | None]:
        """Return the languages of at least a tenth of the training texts."""
        languages = list(find_marks(self._get_survey_sample(), self.settings).languages)
        return {name for name in set(languages) if languages.count(name) >= len(languages) / 10}

    def _is_training_set_prose(self) -> bool:
        return bool(is_nonsense(self._get_survey_sample()).mean() < 0.5)

    def _get_class_text_index(self, class_index: int) -> TextIndex:
        def build_index() -> TextIndex:
            known, label = self.training_set_, self.class_names_[class_index]
            rows = known.get_class_rows(class_index)
            return TextIndex(label, known.texts.take(rows), known.ids[rows], self.settings)

        return self.get_cached(("text index", class_index), build_index)

    def _find_chunk_starts(self, texts: Sequence[str]) -> dict[str, int]:
        """Map each distinct chunk to the offset of its first occurrence."""
        if not self.is_calibrated_:
            return {TEXT_SEPARATOR.join(texts): 0}
        chunk_words = self.get_cached("chunk words", self._compute_chunk_words)
        starts: dict[str, int] = {}
        offset = 0
        for text in texts:
            is_long = estimate_word_count(text) > 2 * chunk_words
            for start, end in find_chunk_spans(text, chunk_words) if is_long else [(0, len(text))]:
                if text[start:end].strip():
                    starts.setdefault(text[start:end], offset + start)
            offset += len(text) + len(TEXT_SEPARATOR)
        return starts or {"": 0}

    def _compute_chunk_words(self) -> int:
        return max(int(np.quantile(self.training_set_.word_counts, 0.9)), _MIN_CHUNK_WORDS)


def validate_question(question: str | Iterable[str]) -> list[str]:
    """Return one text, or several texts by one author, as a list of strings."""
    return list(Batch.of([question] if isinstance(question, str) else question))


def _compute_pooling_weights(texts: Iterable[str]) -> np.ndarray:
    """Return the weight of each text's log odds in their pooled log odds.

    One author's texts are not independent, so their log odds are not summed. The weights add up to
    the square root of the effective number of texts, which is capped.
    """
    roots = np.sqrt([max(estimate_word_count(text), 1) for text in texts])
    fractions = roots / roots.sum()
    return fractions * np.sqrt(min(1 / np.sum(fractions**2), _MAX_EFFECTIVE_CHUNKS))


def _require_two_classes(labels: Iterable[Any]) -> None:
    names = pd.Series(list(labels), dtype=object).dropna().unique()
    if len(names) < 2:
        cause = f"all the known texts belong to “{names[0]}”" if len(names) else "there are none"
        raise InputError(
            f"Choosing needs known texts of at least two candidates, but {cause}. Add another "
            "candidate's texts. To ask whether one person wrote a text, use verification."
        )
