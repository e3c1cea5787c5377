"""Guo and Qi's classifiers: on the M measure, on basic statistics, and on mark frequencies.

The hyperparameters that the paper gives are Weka's defaults, so the omitted ones are too.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import gen_batches
lazy from sklearn.pipeline import Pipeline, make_pipeline
lazy from sklearn.preprocessing import MinMaxScaler
lazy from sklearn.svm import SVC

from nonstd.corpus.batch import Batch
from nonstd.detection.scanner import find_marks
from nonstd.detection.settings import Settings
from nonstd.detection.tokenizer import transform_spellings, truncate_runs
from nonstd.errors import InputError
from nonstd.features.counts import FeatureCounts
from nonstd.features.stylometric import compute_basic_statistics
from nonstd.features.views import SpanContributions
from nonstd.features.words import count_marks
from nonstd.models.base import ClassPrior, TextClassifier, compute_class_weights, find_top_classes
from nonstd.models.baselines.base import FeatureClassifier
from nonstd.models.registry import check_training_size
from nonstd.similarity.measures import compute_m_matrix, compute_m_terms
lazy from nonstd.models.baselines.learners import BaggedTrees, SigmoidNetwork, TreeAugmentedBayes

# Bounds the memory of one block of the M matrix.
_MAX_PAIRS_PER_BLOCK = 5_000_000
# The weight of summed M relative to one vote. It is small enough only to break ties.
_TIE_BREAK_WEIGHT = 1e-9


class _MarkSimilarityClassifier(TextClassifier):
    """Base class of the classifiers on M. They abstain if M is 0 for every class."""

    balanced: bool
    settings: Settings | None
    reference_counts_: FeatureCounts

    def explain(self, texts: Iterable[str], a: int, b: int) -> list[SpanContributions]:
        """Weight each mark by its term of M with `classes_[a]`, minus that with `classes_[b]`."""
        batch, explanations = Batch.of(texts), []
        for text in (batch.take([row]) for row in range(len(batch))):
            counts, marks = count_marks(text, self.settings), find_marks(text, self.settings)
            forms = transform_spellings(truncate_runs, marks.forms[marks.ids])
            weights, row_weights = np.zeros(len(forms)), self._weight_references(text, a, b)
            for row in np.flatnonzero(row_weights):
                reference = self.reference_counts_[np.array([row])]
                terms = compute_m_terms(counts, reference, self.balanced)
                by_form = dict(zip(terms["word"], terms["part"] / terms["count_a"], strict=True))
                weights += row_weights[row] * np.array([by_form.get(form, 0) for form in forms])
            explanations.append(SpanContributions(marks.starts, marks.ends, weights, "marks"))
        return explanations

    def _weight_references(self, text: Batch, a: int, b: int) -> np.ndarray:
        """Return the weight of each row of `reference_counts_` in one text's margin."""
        raise NotImplementedError


class KnnBayes(_MarkSimilarityClassifier):
    """Scores each class by its share of the `k` training texts with the highest M.

    That share equals the paper's density (votes / class size) times its prior (class size / text
    count). With `prior="equal"` the score is proportional to the density. Texts tied for the k-th
    rank share its vote, and summed M breaks ties between classes.
    """

    def __init__(
        self,
        k: int = 5,
        balanced: bool = False,
        prior: ClassPrior = "frequency",
        settings: Settings | None = None,
        seed: int = 0,
    ) -> None:
        self.k = k
        self.balanced = balanced
        self.prior = prior
        self.settings = settings
        self.seed = seed

    def compute_votes(self, texts: Iterable[str]) -> np.ndarray:
        """Return votes from 0 to 1, shape (text_count, training_text_count)."""
        return np.vstack([self._convert_to_votes(m) for m in self._iter_m_blocks(Batch.of(texts))])

    def _learn(self, batch: Batch, codes: np.ndarray, groups: np.ndarray | None) -> None:
        check_training_size(self, len(batch), len(self.classes_))
        if self.k < 1:
            raise InputError(f"k is {self.k}, but at least one neighbour must vote.")
        self.reference_counts_ = count_marks(batch, self.settings).select_frequent_keys()
        self.codes_ = codes
        self.weights_ = compute_class_weights(codes, self.prior)

    def _score(self, batch: Batch) -> np.ndarray:
        one_hot = sparse.eye_array(len(self.classes_), format="csr")[self.codes_]
        blocks = [
            (self._convert_to_votes(m) * (1 + _TIE_BREAK_WEIGHT * m)) @ one_hot
            for m in self._iter_m_blocks(batch)
        ]
        votes = _mask_zero_rows(np.vstack(blocks) * self.weights_)
        return votes / votes.sum(axis=1, keepdims=True)

    def _iter_m_blocks(self, batch: Batch) -> Iterator[np.ndarray]:
        counts, references = count_marks(batch, self.settings), self.reference_counts_
        for block in gen_batches(len(counts), max(1, _MAX_PAIRS_PER_BLOCK // len(references))):
            rows = np.arange(block.start, block.stop)
            # Equal M is common. Rounding keeps summation order from breaking those ties.
            yield compute_m_matrix(counts[rows], references, self.balanced).round(12)

    def _convert_to_votes(self, m: np.ndarray) -> np.ndarray:
        k = min(self.k, m.shape[1])
        kth_largest = np.partition(m, -k, axis=1)[:, [-k]]
        is_above, is_tied = m > kth_largest, m == kth_largest
        tied_vote = (k - is_above.sum(axis=1, keepdims=True)) / is_tied.sum(axis=1, keepdims=True)
        return (is_above + is_tied * tied_vote) * (m > 0)

    def _weight_references(self, text: Batch, a: int, b: int) -> np.ndarray:
        return self.compute_votes(text)[0] * ((self.codes_ == a).astype(int) - (self.codes_ == b))


class UnificationClassifier(_MarkSimilarityClassifier):
    """Scores each class by M between the text and the class's merged training texts.

    With `prior="equal"`, each class's counts are scaled to the size of the smallest class.
    """

    def __init__(
        self,
        balanced: bool = False,
        prior: ClassPrior = "frequency",
        settings: Settings | None = None,
        seed: int = 0,
    ) -> None:
        self.balanced = balanced
        self.prior = prior
        self.settings = settings
        self.seed = seed

    def _learn(self, batch: Batch, codes: np.ndarray, groups: np.ndarray | None) -> None:
        counts = count_marks(batch, self.settings)
        merged = counts.sum_by_group(codes, len(self.classes_)).select_frequent_keys()
        weights = sparse.diags_array(compute_class_weights(codes, self.prior), format="csr")
        self.reference_counts_ = FeatureCounts(weights @ merged.matrix, merged.keys)

    def _score(self, batch: Batch) -> np.ndarray:
        counts = count_marks(batch, self.settings)
        return _mask_zero_rows(compute_m_matrix(counts, self.reference_counts_, self.balanced))

    def _weight_references(self, text: Batch, a: int, b: int) -> np.ndarray:
        return np.bincount([a, b], [1, -1], len(self.classes_))


class _BasicStatisticsClassifier(FeatureClassifier):
    def _extract_features(self, batch: Batch) -> np.ndarray | sparse.csr_array:
        return compute_basic_statistics(batch).to_numpy()


class BasicBayesNet(_BasicStatisticsClassifier):
    """Tree-augmented naive Bayes on the basic statistics."""

    def _build_learner(self) -> TreeAugmentedBayes:
        return TreeAugmentedBayes()


class BasicSvm(_BasicStatisticsClassifier):
    """An SVM on the basic statistics, with the kernel (x·y)^`degree`. The paper gives no degree."""

    def __init__(
        self,
        degree: int = 1,
        prior: ClassPrior = "frequency",
        settings: Settings | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(prior, settings, seed)
        self.degree = degree

    def _build_learner(self) -> Pipeline:
        return make_pipeline(MinMaxScaler(), SVC(kernel="poly", degree=self.degree, gamma=1))


class BasicMlp(_BasicStatisticsClassifier):
    """A multilayer perceptron on the basic statistics."""

    def _build_learner(self) -> Pipeline:
        return make_pipeline(MinMaxScaler((-1, 1)), SigmoidNetwork(seed=self.seed))


class BasicBagging(_BasicStatisticsClassifier):
    """Bagged trees on the basic statistics."""

    def _build_learner(self) -> BaggedTrees:
        return BaggedTrees(seed=self.seed)


class ConcatenatedBagging(BasicBagging):
    """Bagged trees on the basic statistics and mark counts. Character runs are not truncated."""

    def _fit_vocabulary(self, batch: Batch) -> None:
        counts = count_marks(batch, self.settings, truncate_runs=False)
        self.marks_ = counts.select_frequent_keys().keys

    def _count_known_marks(self, batch: Batch) -> sparse.csr_array:
        return count_marks(batch, self.settings, truncate_runs=False).align_to_keys(self.marks_)

    def _extract_features(self, batch: Batch) -> sparse.csr_array:
        return _hstack_features(super()._extract_features(batch), self._count_known_marks(batch))


class MarkFrequencyBagging(ConcatenatedBagging):
    """Bagged trees on mark counts only. It abstains on a text without a known mark."""

    def _extract_features(self, batch: Batch) -> sparse.csr_array:
        return _hstack_features(self._count_known_marks(batch))

    def _score(self, batch: Batch) -> np.ndarray:
        has_known_mark = self._count_known_marks(batch).sum(axis=1) > 0
        return np.where(has_known_mark[:, None], super()._score(batch), np.nan)


class CascadeClassifier(TextClassifier):
    """Unification, with `BasicBagging` as the fallback where it abstains or ties.

    A text's scores are those of the stage that answers it: M, or the trees' votes.
    """

    def __init__(
        self,
        balanced: bool = True,
        prior: ClassPrior = "frequency",
        settings: Settings | None = None,
        seed: int = 0,
    ) -> None:
        self.balanced = balanced
        self.prior = prior
        self.settings = settings
        self.seed = seed

    def predict_stages(self, texts: Iterable[str]) -> np.ndarray:
        """Return the name of the method that answers each text."""
        needs_fallback = _is_undecided(self.primary_.predict_scores(texts))
        primary_name = "unification-balanced" if self.balanced else "unification"
        return np.where(needs_fallback, "basic-bagging", primary_name).astype(object)

    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """Return each text's class, or None if both stages tie."""
        batch = Batch.of(texts)
        classes = self.primary_.predict(batch).astype(object)
        needs_fallback = pd.isna(classes)
        classes[needs_fallback] = self.fallback_.predict(batch.take(needs_fallback))
        return classes if pd.isna(classes).any() else classes.astype(self.classes_.dtype)

    def explain(self, texts: Iterable[str], a: int, b: int) -> list[SpanContributions]:
        """Explain each text with the stage that answers it."""
        batch = Batch.of(texts)
        mask = _is_undecided(self.primary_.predict_scores(batch))
        stages = [self.fallback_ if needs_fallback else self.primary_ for needs_fallback in mask]
        return [stage.explain([text], a, b)[0] for stage, text in zip(stages, batch, strict=True)]

    def _learn(self, batch: Batch, codes: np.ndarray, groups: np.ndarray | None) -> None:
        check_training_size(self, len(batch), len(self.classes_))
        labels, params = self.classes_[codes], (self.prior, self.settings, self.seed)
        self.primary_ = UnificationClassifier(self.balanced, *params).fit(batch, labels)
        self.fallback_ = BasicBagging(*params).fit(batch, labels)

    def _score(self, batch: Batch) -> np.ndarray:
        scores = self.primary_.predict_scores(batch)
        needs_fallback = _is_undecided(scores)
        scores[needs_fallback] = self.fallback_.predict_scores(batch.take(needs_fallback))
        return scores


def _mask_zero_rows(scores: np.ndarray) -> np.ndarray:
    return np.where(scores.any(axis=1, keepdims=True), scores, np.nan)


def _is_undecided(scores: np.ndarray) -> np.ndarray:
    return find_top_classes(scores).sum(axis=1) != 1


def _hstack_features(*matrices: np.ndarray | sparse.csr_array) -> sparse.csr_array:
    """Concatenate columns, with the 32-bit indices that scikit-learn's trees and SVMs require."""
    matrix = sparse.hstack(list(map(sparse.csr_array, matrices)), format="csr", dtype=float)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    matrix.sort_indices()
    return matrix
