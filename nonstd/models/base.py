"""The classifier base class, with tie handling, class priors and order-independent sampling."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self, runtime_checkable

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from nonstd.corpus.batch import Batch, validate_labels
from nonstd.detection.tokenizer import tokenise
from nonstd.errors import InputError
from nonstd.features.ngrams import hash_strings
from nonstd.features.views import SpanContributions

type ClassPrior = Literal["frequency", "equal"]

# Scores within this relative tolerance are tied.
_TIE_TOLERANCE = 1e-12
# Undersampling keeps this many texts per class, so that one tiny class cannot starve the others.
_MIN_SAMPLED_TEXTS = 5
# Limits on ablation, where each removed span costs one scoring of the whole text.
_MAX_ABLATED_SPANS, _MAX_ABLATION_CHARACTERS = 150, 1_500_000


@dataclass(frozen=True)
class HeldOutScores:
    """Out-of-fold scores of training texts."""

    rows: np.ndarray  # indices into the training texts; a sample of them in a large corpus
    log_odds: np.ndarray  # shape (len(rows), class_count), without the class prior
    folds: np.ndarray  # the block in which each row was held out


@runtime_checkable
class CalibratedClassifier(Protocol):
    """A classifier whose scores are log odds, with out-of-fold scores for its training texts.

    `attribute` needs these to decide whether to reject the top candidate.
    """

    def get_held_out_scores(self, without_class: bool = False) -> HeldOutScores:
        """With `without_class`, each text's whole class is held out, and scores -inf."""


class TextClassifier(ClassifierMixin, BaseEstimator):
    """Base class of scikit-learn classifiers over strings.

    A subclass implements `_learn` and `_score`, and abstains on a text by scoring it NaN. This
    class handles ties, and explains scores by ablation.

    Attributes
    ----------
    classes_
        The sorted class labels.

    Examples
    --------
    >>> import numpy as np
    >>> class Length(TextClassifier):
    ...     def _learn(self, batch, codes, groups):
    ...         self.means_ = np.bincount(codes, list(map(len, batch))) / np.bincount(codes)
    ...     def _score(self, batch):
    ...         return -np.abs(np.array([[len(text) or np.nan] for text in batch]) - self.means_)
    >>> Length().fit(["hi", "hello!"], ["ann", "bob"]).predict(["yo", "", "tied"]).tolist()
    ['ann', None, None]
    """

    classes_: np.ndarray

    def fit(
        self,
        texts: Iterable[str],
        labels: Iterable[Any],
        groups: Iterable[Any] | None = None,
        dates: Iterable[Any] | None = None,
    ) -> Self:
        """Fit the classifier.

        Parameters
        ----------
        texts, labels
            The training texts, and one label for each.
        groups
            Equal values mark dependent texts, such as one writer's or the chunks of one text.
        dates
            Order each class's texts, for methods that use blocked k-fold internally.

        Returns
        -------
        self
        """
        batch = Batch.of(texts)
        label_list = validate_labels(labels, len(batch)).tolist()
        group_array = None if groups is None else validate_labels(groups, len(batch), "groups")
        self._dates = None if dates is None else validate_labels(dates, len(batch), "dates")
        if None in label_list:
            raise InputError(
                f"labels has no label for the text at index {label_list.index(None)}. "
                "Leave unlabelled texts out of training."
            )
        classes, codes = np.unique(label_list, return_inverse=True)
        if not len(classes):
            raise InputError("There are no texts to learn from.")
        self.classes_ = classes.astype(object) if classes.dtype.kind == "U" else classes
        self._class_hashes = hash_classes(batch, codes)
        self._learn(batch, codes, group_array)
        return self

    def predict_scores(self, texts: Iterable[str]) -> np.ndarray:
        """Return scores of shape (text_count, class_count). Higher is likelier; NaN abstains."""
        check_is_fitted(self)
        batch = Batch.of(texts)
        if not batch:
            return np.empty((0, len(self.classes_)))
        return self._tie_identical_classes(self._score(batch))

    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """Return each text's class, or None where the method abstains or classes tie."""
        return self.select_classes(self.predict_scores(texts))

    def select_classes(self, scores: np.ndarray) -> np.ndarray:
        """Return the class with the unique maximum of each row of `scores`, or None."""
        is_top = find_top_classes(scores)
        is_unique, classes = is_top.sum(axis=1) == 1, self.classes_[is_top.argmax(axis=1)]
        if is_unique.all():
            return classes
        return np.where(is_unique, classes.astype(object), np.array(None))

    def explain(self, texts: Iterable[str], a: int, b: int) -> list[SpanContributions]:
        """Attribute each text's margin of `classes_[a]` over `classes_[b]` to its spans."""
        return [explain_by_ablation(self.predict_scores, text, a, b) for text in Batch.of(texts)]

    def score(  # ty: ignore[lost-keyword-for-regular-parameter]
        self, texts: Iterable[str], labels: Iterable[Any], sample_weight: Any = None
    ) -> float:
        """Return the accuracy over all texts. An abstention counts as an error."""
        is_correct = self.predict(texts) == validate_labels(labels)
        return float(np.average(is_correct, weights=sample_weight))

    def _learn(self, batch: Batch, codes: np.ndarray, groups: np.ndarray | None) -> None:
        """Fit on texts whose classes are `self.classes_[codes]`."""
        raise NotImplementedError

    def _score(self, batch: Batch) -> np.ndarray:
        """Return scores of shape (len(batch), class_count)."""
        raise NotImplementedError

    def _tie_identical_classes(self, scores: np.ndarray) -> np.ndarray:
        """Give classes with the same texts one score, and blank classes the minimum, in place.

        A learner would otherwise separate them by noise or by class size.
        """
        hashes = self._class_hashes
        scores[:, hashes == 0] = scores.min(axis=1, keepdims=True)
        distinct_hashes, counts = np.unique(hashes, return_counts=True)
        for class_hash in distinct_hashes[counts > 1]:
            columns = hashes == class_hash
            scores[:, columns] = scores[:, columns].max(axis=1, keepdims=True)
        return scores


def find_top_classes(scores: np.ndarray) -> np.ndarray:
    """Return a mask of the classes tied for each row's maximum. A row of NaN has none."""
    maxima = scores.max(axis=-1, keepdims=True)
    return scores >= maxima - _TIE_TOLERANCE * np.abs(maxima)


def explain_by_ablation(
    predict_scores: Callable[[Iterable[str]], np.ndarray], text: str, a: int, b: int
) -> SpanContributions:
    """Measure the drop in the margin of class `a` over `b` when each token is removed.

    In a long text, runs of tokens are removed instead.
    """
    tokens = Batch([text]).measure(tokenise)
    max_spans = min(_MAX_ABLATED_SPANS, max(_MAX_ABLATION_CHARACTERS // (len(text) + 1), 4))
    bounds = np.linspace(0, len(tokens.starts), min(len(tokens.starts), max_spans) + 1).astype(int)
    starts, ends = tokens.starts[bounds[:-1]], tokens.ends[bounds[1:] - 1]
    # The preceding space is removed too, to avoid creating a double space.
    ablated_texts = [
        text[:start].removesuffix(" ") + text[end:] for start, end in zip(starts, ends, strict=True)
    ]
    scores = np.nan_to_num(predict_scores([text, *ablated_texts]))
    margins = scores[:, a] - scores[:, b]
    return SpanContributions(starts, ends, margins[0] - margins[1:], "removal")


def check_prior(prior: ClassPrior) -> None:
    if prior not in ("frequency", "equal"):
        raise InputError(f"prior is {prior!r}; expected 'frequency' or 'equal'.")


def compute_class_weights(codes: np.ndarray, prior: ClassPrior) -> np.ndarray:
    """Return the weight of one text of each class. An equal prior equalises the class totals."""
    check_prior(prior)
    sizes = np.bincount(codes)
    return sizes.min() / sizes if prior == "equal" else np.ones(len(sizes))


def sample_training_rows(codes: np.ndarray, prior: ClassPrior, seed: int) -> np.ndarray:
    """Return all rows, or for an equal prior a class-balanced undersample.

    Weights do not suffice for trees and networks, where a large class still covers more of the
    feature space.
    """
    weighted_sizes = np.bincount(codes) * compute_class_weights(codes, prior)
    quotas = np.maximum(np.rint(weighted_sizes).astype(int), _MIN_SAMPLED_TEXTS)
    return np.flatnonzero(draw_ranks_within_class(codes, seed) < quotas[codes])


def draw_ranks_within_class(codes: np.ndarray, seed: int) -> np.ndarray:
    """Return each row's 0-based rank in a seeded shuffle of its class."""
    shuffled = pd.Series(codes).sample(frac=1, random_state=seed)
    return shuffled.groupby(shuffled).cumcount().sort_index().to_numpy()


def hash_texts(batch: Batch) -> np.ndarray:
    """Return a hash of each stripped text, or 0 if it is blank."""
    return batch.measure(_hash_texts)


def hash_classes(batch: Batch, codes: np.ndarray) -> np.ndarray:
    """Return a hash of each class's set of texts, or 0 if all are blank."""
    pairs = np.unique([codes.astype(np.uint64), hash_texts(batch)], axis=1)
    sums = np.zeros(codes.max() + 1, np.uint64)
    np.add.at(sums, pairs[0], pairs[1])
    return sums


def compute_canonical_order(batch: Batch, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows sorted by class hash and text hash, and each class's rank in that order.

    All sampling and shuffling starts from this order, so that reordering rows or renaming authors
    changes no prediction.
    """
    class_ranks = np.lexsort((np.bincount(codes), hash_classes(batch, codes))).argsort()
    return np.lexsort((hash_texts(batch), class_ranks[codes])), class_ranks


def _hash_texts(batch: Batch) -> np.ndarray:
    texts = [text.strip() for text in batch]
    return hash_strings(texts) * np.fromiter(map(bool, texts), bool, len(texts))
