"""Sample trials with known authorship from a population, as varied as real cases.

Every training step draws from a `TrialSampler`. The model files depend on the order of its draws.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from nonstd.corpus.chunking import TEXT_SEPARATOR, estimate_word_count, truncate_words
from nonstd.detection.arrays import lengths_to_bounds
from nonstd.scoring.change_points import MAX_INTERVAL_TEXTS
from nonstd.scoring.embedding import embed_dense
from nonstd.scoring.normalization import compute_cosines
from nonstd.scoring.splits import MIN_SEGMENT_TEXTS
from nonstd.tasks.clustering import pipeline as clustering
from nonstd.tasks.linking import pipeline as linking
from nonstd.training.population import AuthorHistories

IMPOSTOR_CODE = -1
LONG_TEXT_WORDS = 50  # the median length that separates posts and documents from messages
MIN_SEQUENCE_TEXTS, MIN_SEQUENCE_AUTHORS = 8, 12
MAX_CLOSED_SET_AUTHORS = 400

# Verification rounds. Essays and mail separate their authors far less than informal texts, which
# half the rounds simulate by replacing a fraction of every text with another author's words.
_ROUND_AUTHORS, _DILUTION_RANGE = 110, (0.15, 0.6)
_ROUND_WORD_RANGES = ((60, 2_000), (25, 400))  # known, questioned
_ROUND_COHORTS, _COHORT_SIZE_RANGE = 4, (6, 70)
# Closed-set cases. The quotas of known texts are cycled over a case's candidates.
_CLOSED_SET_CANDIDATES, _MAX_CLOSED_SET_QUESTIONS = (6, 15, 3, 25, 10), 12
_KNOWN_TEXT_QUOTAS = ((1,), (2,), (2, 5, 15), (4,), (3, 20), (2, 8))
# Open-set cases.
_OPEN_SET_CANDIDATES = (2, 2, 2, 3, 4, 6, 6, 6, 10, 20)
_KNOWN_TEXT_COUNTS, _MAX_KNOWN_TEXTS = (1, 2, 3, 5, 8, 12, 12, 18, 18, 30, 50, 120), 600
_TARGET_QUESTIONS, _SIMILAR_IMPOSTORS, _PROFILE_WORDS, _SHORT_TEXT_WORDS = 30, 20, 300, 40
_CHRONOLOGICAL_RATE, _JOIN_RATE, _SIMILAR_AUTHORS_RATE = 0.65, 0.2, 0.25
_TRUNCATION_RATE, _POOLING_RATE = 0.15, 0.12
# Genre cases.
_GENRE_AUTHORS, _GENRE_QUESTIONS = 6, 40
# Clustering trials. A pool of messages gets _MESSAGE_TRIAL_RATIO of the trials of long texts.
_POOL_AUTHORS, _MAX_POOLS, _MAX_AUTHOR_TEXTS = 100, 4, 16
_PARAGRAPH_WORD_RANGE, _MESSAGE_TRIAL_RATIO = (40, 100), 50 / 260
# Linking trials.
_MAX_ACCOUNTS, _SPLIT_ACCOUNT_RATE = 150, 0.15


class Trial(NamedTuple):
    """Rows of a pool of texts or accounts, and the author of each."""

    rows: np.ndarray
    authors: np.ndarray


class LabelledTexts(NamedTuple):
    texts: list[str]
    authors: np.ndarray


@dataclass(frozen=True)
class AttributionCase:
    """Known texts of the candidates 0, 1, ..., and questions by candidates or `IMPOSTOR_CODE`."""

    known_texts: list[str] = field(default_factory=list)
    known_authors: list[int] = field(default_factory=list)
    questions: list[list[str]] = field(default_factory=list)
    question_authors: list[int] = field(default_factory=list)

    def add_known(self, author: int, texts: Sequence[str]) -> None:
        self.known_texts.extend(texts)
        self.known_authors.extend([author] * len(texts))

    def add_question(self, author: int, texts: list[str]) -> None:
        self.questions.append(texts)
        self.question_authors.append(author)


class TrialSampler:
    """A seeded source of trials for the embedding and for each calibrator."""

    def __init__(self, seed: int = 0) -> None:
        self.rng = np.random.default_rng(seed)

    def sample_log_uniform(self, value_range: tuple[float, float], count: int) -> np.ndarray:
        return np.exp(self.rng.uniform(np.log(value_range[0]), np.log(value_range[1]), count))

    def sample_domains(self, sizes: Sequence[int], count: int, exponent: float = 0.5) -> np.ndarray:
        """Sample domain indices with probabilities proportional to `sizes ** exponent`."""
        weights = np.asarray(sizes) ** exponent
        return self.rng.choice(len(sizes), count, p=weights / weights.sum())

    def sample_indices(self, size: int, max_count: int) -> np.ndarray:
        return self.rng.permutation(size)[:max_count]

    def sample_target_pairs(
        self,
        bounds: np.ndarray,
        word_counts: np.ndarray,
        authors: np.ndarray,
        sample_words: Sequence[np.ndarray],
    ) -> tuple[Trial, Trial]:
        """Sample a known and a questioned run of consecutive texts for each of `authors`.

        The two runs are disjoint and far apart, since adjacent texts share a conversation. The
        trials' `authors` are indices into `authors`.

        Parameters
        ----------
        bounds, word_counts
            Author i wrote the texts `bounds[i]:bounds[i + 1]`, at least two, of these lengths.
        sample_words : two arrays of shape (len(authors),)
            The requested lengths of the known and the questioned runs.
        """
        offsets, sizes = bounds[authors], np.diff(bounds)[authors]
        cumulative = lengths_to_bounds(word_counts)
        mean_words = np.maximum(cumulative[offsets + sizes] - cumulative[offsets], 1) / sizes
        known, questioned = (np.rint(words / mean_words) for words in sample_words)
        questioned = np.clip(questioned, 1, np.maximum(sizes // 3, 1)).astype(int)
        known = np.clip(known, 1, sizes - questioned - sizes // 8).astype(int)
        # The history is circular, so that any text can be drawn for either side.
        unused, starts = sizes - known - questioned, self.rng.integers(sizes)
        gaps = unused // 4 + self.rng.integers(unused - unused // 4 * 2 + 1)

        def build_runs(starts: np.ndarray, lengths: np.ndarray) -> Trial:
            codes = np.repeat(np.arange(len(authors)), lengths)
            steps = np.arange(len(codes)) - lengths_to_bounds(lengths)[codes]
            return Trial(offsets[codes] + (starts[codes] + steps) % sizes[codes], codes)

        return build_runs(starts, known), build_runs(starts + known + gaps, questioned)

    def sample_verification_round(self, histories: AuthorHistories) -> list[LabelledTexts]:
        """Sample some authors' known and questioned texts, of about one length for all authors."""
        rng, authors = self.rng, self.sample_indices(len(histories), _ROUND_AUTHORS)
        sample_words = [
            self.sample_log_uniform(word_range, 1)
            * self.sample_log_uniform((0.7, 1.4), len(authors))
            for word_range in _ROUND_WORD_RANGES
        ]
        texts, word_counts = np.array(histories.texts, dtype=object), histories.word_counts
        runs = self.sample_target_pairs(histories.bounds, word_counts, authors, sample_words)
        # Messages occur both singly and joined into texts of about 100 words.
        join_sizes = np.maximum(np.rint(rng.choice([1, 100], 2) / word_counts.mean()), 1).astype(
            int
        )
        dilution = rng.uniform(*_DILUTION_RANGE) * (rng.random() < 1 / 2)
        samples = []
        for run, join_size, max_words in zip(runs, join_sizes, sample_words, strict=True):
            frame = pd.DataFrame({"author": run.authors, "text": texts[run.rows]})
            frame["noise"] = rng.choice(texts, len(frame))
            frame["part"] = frame.groupby("author").cumcount() // join_size
            joined = frame.groupby(["author", "part"], as_index=False).agg("\n".join)
            diluted = [
                _dilute_text(text, noise, int(max_words[author]), dilution)
                for author, text, noise in joined[["author", "text", "noise"]].to_numpy()
            ]
            samples.append(LabelledTexts(diluted, joined["author"].to_numpy()))
        return samples

    def sample_cohorts(self, author_count: int) -> Iterator[tuple[np.ndarray, np.ndarray, bool]]:
        """Yield (cohort authors, tested authors, whether the cohort uses questioned samples)."""
        for size in self.sample_log_uniform(_COHORT_SIZE_RANGE, _ROUND_COHORTS):
            order, split = self.rng.permutation(author_count), min(int(size), author_count * 2 // 3)
            yield order[:split], order[split:], self.rng.random() < 1 / 4

    def sample_closed_set_cases(self, histories: AuthorHistories) -> Iterator[AttributionCase]:
        """Partition the more prolific authors into groups of candidates, with two cases for each.

        The questions are from each author's last quarter. One case has their first half as known
        texts, and the other only a small quota of it, which may differ between candidates.
        """
        authors = self.rng.permutation(
            np.flatnonzero(histories.sizes >= np.median(histories.sizes))
        )
        bounds = np.cumsum(np.resize(_CLOSED_SET_CANDIDATES, len(authors)))
        authors = authors[:MAX_CLOSED_SET_AUTHORS]
        for index, group in enumerate(np.split(authors, bounds[bounds < len(authors) - 1])):
            small_quotas = np.resize(
                _KNOWN_TEXT_QUOTAS[index % len(_KNOWN_TEXT_QUOTAS)], len(group)
            )
            for quotas in ([None] * len(group), small_quotas):
                case = AttributionCase()
                for code, texts in enumerate(histories.take(np.sort(group))):
                    first_half = texts[: (len(texts) + 1) // 2]
                    case.add_known(code, list(dict.fromkeys(first_half[: quotas[code]])))
                    for text in texts[(3 * len(texts) + 1) // 4 :][-_MAX_CLOSED_SET_QUESTIONS:]:
                        case.add_question(code, [text])
                yield case

    def sample_open_set_cases(
        self, domains: list[AuthorHistories], count: int
    ) -> Iterator[AttributionCase]:
        """Sample up to `count` cases, in which half the questions are by impostors.

        Some cases have several texts joined into one, and some have only similar authors, as in
        one office or class.
        """
        prefixes = (
            [truncate_words(" ".join(texts), _PROFILE_WORDS) for texts in d] for d in domains
        )
        profiles = [normalize(embed_dense(texts)) for texts in prefixes]
        sizes = [sum(map(len, histories.texts)) for histories in domains]
        for domain in self.sample_domains(sizes, count):
            histories = domains[domain]
            if self.rng.random() < _JOIN_RATE:
                histories = _join_texts(histories)
            if case := self._sample_open_set_case(histories, profiles[domain]):
                yield case

    def sample_genre_case(self, table: pd.DataFrame) -> AttributionCase:
        """Sample a few authors' texts as known, and other authors' texts as questions."""
        authors = self.rng.choice(np.array(table["author"].unique()), _GENRE_AUTHORS, replace=False)
        is_known = table["author"].isin(authors)
        texts = table["text"][~is_known].sample(
            _GENRE_QUESTIONS, replace=True, random_state=self.rng
        )
        return AttributionCase(
            table["text"][is_known].tolist(),
            pd.factorize(table["author"][is_known])[0].tolist(),
            [[text] for text in texts],
            [IMPOSTOR_CODE] * len(texts),
        )

    def sample_sequences(self, bounds: np.ndarray, count: int, has_change: bool) -> Iterator[Trial]:
        """Sample runs of one author's consecutive texts, or of two authors' in turn.

        Author i has the rows `bounds[i]:bounds[i + 1]`. No sequence is longer than
        `MIN_SEQUENCE_AUTHORS` authors can fill.
        """
        rng, sizes = self.rng, np.diff(bounds)
        max_size = min(np.sort(sizes)[-MIN_SEQUENCE_AUTHORS], MAX_INTERVAL_TEXTS)
        size_range = (max(max_size / 6, MIN_SEQUENCE_TEXTS), max_size + 1)
        for size in np.minimum(self.sample_log_uniform(size_range, count).astype(int), max_size):
            second_size = has_change * max(MIN_SEGMENT_TEXTS, int(size * rng.uniform(0.15, 0.5)))
            lengths = (size - second_size, second_size)
            authors = rng.choice(np.flatnonzero(sizes >= size), 2, replace=False)
            runs = [
                bounds[author] + rng.integers(sizes[author] - length + 1) + np.arange(length)
                for author, length in zip(authors, lengths, strict=True)
            ]
            yield Trial(np.concatenate(runs), np.repeat(authors, lengths))

    def sample_text_pools(self, table: pd.DataFrame) -> Iterator[LabelledTexts]:
        """Sample pools of the most prolific authors' texts, from which clustering trials draw."""
        table = (
            table.sample(frac=1, random_state=self.rng).groupby("author").head(_MAX_AUTHOR_TEXTS)
        )
        sizes = table["author"].value_counts(sort=False).sort_index()
        authors = sizes.sort_values(ascending=False, kind="stable").index[
            : _MAX_POOLS * _POOL_AUTHORS
        ]
        pool_count = max(len(authors) // _POOL_AUTHORS, 1)
        for index in range(pool_count):
            pool = table[table["author"].isin(authors[index::pool_count])]
            yield LabelledTexts(pool["text"].tolist(), pd.factorize(pool["author"])[0])

    def sample_paragraphs(self, texts: list[str]) -> list[str]:
        """Truncate each text to a random length of about a paragraph."""
        word_counts = self.rng.integers(*_PARAGRAPH_WORD_RANGE, len(texts)).tolist()
        return list(map(truncate_words, texts, word_counts, strict=True))

    def sample_clustering_trials(
        self, cosines: np.ndarray, word_counts: np.ndarray, authors: np.ndarray, count: int
    ) -> Iterator[tuple[Trial, np.ndarray]]:
        """Sample sets of texts from a pool, each with its block of the (2, n, n) `cosines`."""
        rng, is_long = self.rng, np.median(word_counts) >= LONG_TEXT_WORDS
        for _ in range(count if is_long else round(count * _MESSAGE_TRIAL_RATIO)):
            min_words = clustering.MIN_TEXT_WORDS
            min_words = rng.choice([min_words, 40]) if is_long else min_words
            eligible = rng.permutation(np.flatnonzero(word_counts >= min_words))
            # The pool may have more or fewer authors than there are clusters.
            sizes = zip(
                rng.permutation(np.unique(authors)), self._sample_cluster_sizes(), strict=False
            )
            clusters = [eligible[authors[eligible] == author][:size] for author, size in sizes]
            if len(rows := np.concatenate(clusters)) >= clustering.MIN_TEXTS:
                block = cosines[:, rows[:, None], rows]
                if is_long and len(clusters) > 1 and rng.random() < 0.4:
                    block = self._simulate_domain_shift(block)
                yield Trial(rows, authors[rows]), block

    def sample_accounts(self, histories: AuthorHistories) -> AuthorHistories:
        """Return three accounts for each author: all their texts, the first half and the second."""
        accounts = []
        for texts in histories:
            half = len(texts) // 2
            # Half the undivided accounts are shortened too, or a small size would reveal a split.
            accounts += [
                texts[: half if self.rng.random() < 0.5 else None],
                texts[:half],
                texts[half:],
            ]
        return AuthorHistories(accounts)

    def sample_linking_trials(
        self, domains: np.ndarray, word_counts: np.ndarray, count: int
    ) -> Iterator[Trial]:
        """Sample sets of accounts, in which some authors have two.

        Most sets have one domain. In the others, a second domain has half the accounts or a few.

        Parameters
        ----------
        domains : ndarray of shape (author_count,)
        word_counts : ndarray of shape (3 * author_count,)
            For the accounts of `sample_accounts`.
        """
        rng, size_range = self.rng, (linking.MIN_ACCOUNTS, _MAX_ACCOUNTS)
        for size in self.sample_log_uniform(size_range, count).astype(int):
            first, second = (
                rng.permutation(np.flatnonzero(domains == domain))
                for domain in rng.choice(domains, 2)
            )
            second_count = rng.choice(np.array([0, 0, size // 2, rng.integers(2, 5)]))
            authors = np.unique([*first[: size - second_count], *second[:second_count]])
            is_split = rng.random(len(authors)) < _SPLIT_ACCOUNT_RATE
            single, split = 3 * authors[~is_split], 3 * authors[is_split]
            rows = np.concatenate([single, split + 1, split + 2])
            rows = rows[word_counts[rows] >= linking.MIN_ACCOUNT_WORDS]
            if len(rows) >= linking.MIN_ACCOUNTS:
                yield Trial(rows, rows // 3)

    def _sample_open_set_case(
        self, histories: AuthorHistories, profiles: np.ndarray
    ) -> AttributionCase | None:
        """Most cases know each author's first half and question their last quarter."""
        rng, candidate_count = self.rng, self.rng.choice(_OPEN_SET_CANDIDATES)
        is_chronological = rng.random() < _CHRONOLOGICAL_RATE
        available = (histories.sizes * (0.5 if is_chronological else 0.75)).astype(int)
        # The number of known texts is limited to what many authors have.
        limit = np.sort(available)[-min(max(3 * candidate_count, 25), len(available))]
        known_count = min(
            rng.choice(_KNOWN_TEXT_COUNTS), limit, _MAX_KNOWN_TEXTS // candidate_count
        )
        eligible, impostors = np.flatnonzero(available >= known_count), np.flatnonzero(available)
        if known_count < 1 or len(eligible) < candidate_count or len(histories) <= candidate_count:
            return None
        if rng.random() < _SIMILAR_AUTHORS_RATE:
            similarities = profiles @ profiles[rng.choice(eligible)]
            eligible, impostors = (
                authors[np.argsort(-similarities[authors])[: candidate_count + extra_count]]
                for authors, extra_count in ((eligible, 2), (impostors, _SIMILAR_IMPOSTORS))
            )
        candidates = rng.choice(eligible, candidate_count, replace=False)
        impostors, case = np.setdiff1d(impostors, candidates), AttributionCase()
        for code, author in enumerate(candidates):
            texts = histories[author]
            order = np.arange(len(texts)) if is_chronological else rng.permutation(len(texts))
            # Real candidates seldom have equal numbers of texts.
            size = min(available[author], round(known_count * rng.uniform(1, 1.8)))
            case.add_known(code, [texts[index] for index in np.sort(order[:size])])
            questioned = [texts[index] for index in order[int(len(texts) * 0.75) :]]
            for start in self.sample_indices(
                len(questioned), -(-_TARGET_QUESTIONS // candidate_count)
            ):
                impostor_texts, form = (
                    histories[rng.choice(impostors)][-len(questioned) :],
                    rng.random(),
                )
                case.add_question(code, self._sample_question(questioned, start, form))
                case.add_question(IMPOSTOR_CODE, self._sample_question(impostor_texts, start, form))
        return case

    def _sample_question(self, texts: list[str], start: int, form: float) -> list[str]:
        """Return a truncated text, a single text or a pool, as `form` in [0, 1) selects."""
        start %= len(texts)
        if form < _TRUNCATION_RATE:
            return [truncate_words(texts[start], int(self.rng.integers(8, 60)))]
        if form > 1 - _POOLING_RATE:
            return [*texts[start:], *texts[:start]][: self.rng.integers(2, 21)]
        return [texts[start]]

    def _sample_cluster_sizes(self) -> np.ndarray:
        """Sample each author's text count. Some trials have one cluster, some only singletons."""
        rng = self.rng
        if rng.random() < 0.1:
            return np.ones(rng.integers(4, 40), int)
        author_count = int(self.sample_log_uniform((1, 90 if rng.random() < 0.05 else 24), 1)[0])
        [mean] = self.sample_log_uniform((1.5 if author_count > 1 else 4, _MAX_AUTHOR_TEXTS), 1)
        if rng.random() < 0.4:
            return np.full(author_count, round(mean))
        return rng.poisson(rng.gamma(3, mean / 3, author_count)).clip(min=1)

    def _simulate_domain_shift(self, cosines: np.ndarray) -> np.ndarray:
        """Add noise and a common offset to (2, n, n) cosines, as an unseen genre does.

        Without such trials, the calibrator assigns any set of essays or mails to one author.
        """
        rng, (dense, sparse) = self.rng, cosines
        noise = rng.normal(size=(len(dense), 50))
        signal, offset = rng.uniform(0.15, 0.9), rng.uniform(0.15, 0.7)
        dense = signal * dense + np.sqrt(1 - signal**2) * compute_cosines(noise @ noise.T)
        dense = offset + (1 - offset) ** rng.uniform(0.2, 0.8) * dense
        np.fill_diagonal(dense, 1)
        offset = rng.uniform(0, 0.03)
        return np.stack([dense, offset + (1 - offset) * sparse])


def _dilute_text(text: str, noise: str, max_words: int, fraction: float) -> str:
    """Truncate `text`, and replace the last `fraction` of its words with the start of `noise`."""
    word_count = min(estimate_word_count(text), max_words)
    noise_count = round(word_count * fraction)
    suffix = f" {truncate_words(noise, noise_count)}" if noise_count else ""
    return truncate_words(text, word_count - noise_count) + suffix


def _join_texts(histories: AuthorHistories) -> AuthorHistories:
    """Join every five consecutive texts into one if they are short, otherwise every three."""
    median_words = np.median([estimate_word_count(texts[0]) for texts in histories])
    size = 5 if median_words < _SHORT_TEXT_WORDS else 3
    return AuthorHistories(
        [TEXT_SEPARATOR.join(texts[start : start + size]) for start in range(0, len(texts), size)]
        for texts in histories
    )
