"""Cross-validation results, their metrics and comparisons, and scorers that allow abstention."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr
lazy from sklearn.metrics import f1_score, recall_score

from nonstd.errors import InputError

Label = str | int | float | bool

# Guo and Qi report all gains relative to this method.
BASELINE_METHOD = "basic-bagging"

_SIGNIFICANCE_LEVEL, _Z_95 = 0.05, 1.959964
_LENGTH_BIN_EDGES = np.array([0, 5, 10, 25, 50, 100, 250, 500, 1000, 2500])  # in words


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The out-of-fold predictions of one method, and the metrics derived from them.

    Every list except `notes` has one entry per labelled text, in input order. Case files store the
    class name and the field names.

    Attributes
    ----------
    method
        The method's name.
    labels, predictions
        The true and the predicted classes. A prediction of None is an abstention.
    rows
        Indices into the input, from which unlabelled texts were omitted.
    test_folds
        The fold that tested each text.
    units
        Group codes, equal for dependent texts.
    words
        Word counts.
    confidences
        The probability of each prediction, if the method has `predict_proba`.
    stages
        For a cascade, the method that answered.
    seed
        The seed of the folds and of the method.
    notes
        Sentences on the texts and their folds.
    seconds
        The wall-clock duration.
    shuffled
        Whether the folds were random. Otherwise they were contiguous blocks.
    """

    method: str
    labels: list[Label]
    predictions: list[Label | None]
    rows: list[int]
    test_folds: list[int]
    units: list[int]
    words: list[int]
    confidences: list[float] | None
    stages: list[str] | None
    seed: int
    notes: list[str]
    seconds: float = field(compare=False)
    shuffled: bool = True

    @cached_property
    def is_correct(self) -> np.ndarray:
        return np.array([a == b for a, b in zip(self.predictions, self.labels, strict=True)])

    @cached_property
    def is_answered(self) -> np.ndarray:
        return np.array([prediction is not None for prediction in self.predictions])

    @property
    def fold_count(self) -> int:
        return len(set(self.test_folds))

    @property
    def split_name(self) -> str:
        """The analyst's name for the splitter: "stretches" (blocks) or "shuffled folds"."""
        return "shuffled folds" if self.shuffled else "stretches"

    @property
    def accuracy(self) -> float:
        """The fraction of all texts predicted correctly. An abstention counts as an error."""
        return float(self.is_correct.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Wilson interval of `accuracy`, adjusted for dependent texts."""
        return compute_accuracy_interval(self.is_correct, np.array(self.units))

    @property
    def validity(self) -> float:
        """The fraction of texts answered (coverage)."""
        return float(self.is_answered.mean())

    @property
    def valid_accuracy(self) -> float | None:
        """The accuracy on the answered texts, or None if there are none."""
        return float(self.is_correct[self.is_answered].mean()) if self.is_answered.any() else None

    @property
    def macro_f1(self) -> float:
        """The unweighted mean of the classes' F1 scores."""
        return float(self.compute_class_metrics()["f1"].mean())

    @property
    def baseline(self) -> float:
        """The accuracy of always predicting the majority class."""
        return float(pd.Series(self.labels).value_counts(normalize=True).iloc[0])

    @property
    def calibration_error(self) -> float | None:
        """The top-label expected calibration error over ten bins, or None without probabilities."""
        if self.confidences is None:
            return None
        bins = self.compute_reliability_table()
        return float(np.average(abs(bins["accuracy"] - bins["confidence"]), weights=bins["texts"]))

    @property
    def sentence(self) -> str:
        """A summary for the analyst."""
        if self.valid_accuracy is None:
            return f"{self.method} could answer none of the {len(self.labels):,} texts."
        low, high = self.interval
        sentence = (
            f"{self.method} is right on {self.accuracy:.1%} of {len(self.labels):,} held-out texts "
            f"(in {self.split_name}; 95% interval {low:.1%} to {high:.1%}); always naming the "
            f"largest class gives {self.baseline:.1%}."
        )
        if self.validity < 1:
            sentence += (
                f" It answers {self.validity:.1%} and is right on {self.valid_accuracy:.1%} "
                "of those."
            )
        return sentence

    def to_summary(self) -> dict[str, Any]:
        """Return the metrics as JSON-serialisable values."""
        low, high = self.interval
        return {
            "method": self.method,
            "texts": len(self.labels),
            "folds": self.fold_count,
            "held_out": self.split_name,
            "accuracy": self.accuracy,
            "low": low,
            "high": high,
            "validity": self.validity,
            "valid_accuracy": self.valid_accuracy,
            "macro_f1": self.macro_f1,
            "baseline": self.baseline,
            "calibration_error": self.calibration_error,
            "seconds": self.seconds,
        }

    def to_frame(self) -> pd.DataFrame:
        """Return one row per text, indexed by `rows`."""
        columns = {
            "label": self.labels,
            "prediction": np.array(self.predictions, dtype=object),
            "right": self.is_correct,
            "confidence": self.confidences,
            "stage": self.stages,
            "words": self.words,
            "fold": self.test_folds,
        }
        available = {name: values for name, values in columns.items() if values is not None}
        return pd.DataFrame(available, index=pd.Index(self.rows, name="row"))

    def compute_confusion_matrix(self) -> pd.DataFrame:
        """Return counts by true class (rows) and predicted class, without abstentions."""
        classes = pd.Index(sorted(set(self.labels)), dtype=object)
        true = classes.get_indexer(pd.Index(self.labels, dtype=object))
        predicted = classes.get_indexer(pd.Index(self.predictions, dtype=object))
        counts = np.zeros((len(classes), len(classes)), dtype=int)
        np.add.at(counts, (true[predicted >= 0], predicted[predicted >= 0]), 1)
        return pd.DataFrame(counts, index=classes, columns=classes)

    def compute_class_metrics(self) -> pd.DataFrame:
        """Return the columns texts, unanswered, recall, precision and f1, indexed by class."""
        confusion = self.compute_confusion_matrix()
        support = pd.Series(self.labels, dtype=object).value_counts()[confusion.index].to_numpy()
        true_positives, predicted_counts = np.diag(confusion), confusion.sum(axis=0).to_numpy()
        return pd.DataFrame(
            {
                "texts": support,
                "unanswered": support - confusion.sum(axis=1).to_numpy(),
                "recall": true_positives / support,
                "precision": true_positives / np.maximum(predicted_counts, 1),
                "f1": 2 * true_positives / (support + predicted_counts),
            },
            index=confusion.index,
        )

    def compute_reliability_table(self) -> pd.DataFrame:
        """Return the text count, mean confidence and accuracy in confidence bins of width 0.1."""
        confidences = np.array(self.confidences or [])
        is_correct = self.is_correct[: len(confidences)]
        frame = pd.DataFrame({"confidence": confidences, "correct": is_correct})
        return frame.groupby(np.minimum(confidences * 10, 9).astype(int)).agg(
            texts=("correct", "size"),
            confidence=("confidence", "mean"),
            accuracy=("correct", "mean"),
        )

    def __repr__(self) -> str:
        return f"<Evaluation: {self.sentence}>"


def compute_accuracy_interval(is_correct: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """Return the 95% Wilson interval of the accuracy.

    Errors are correlated within a group (a writer, duplicates), so the interval uses the effective
    sample size implied by the cluster-robust variance.
    """
    accuracy, count = float(is_correct.mean()), len(is_correct)
    variance = np.sum(np.bincount(groups, weights=is_correct - accuracy) ** 2) / count**2
    size = min(count, accuracy * (1 - accuracy) / variance) if variance else len(np.unique(groups))
    shrinkage = _Z_95**2 / size
    centre = (accuracy + shrinkage / 2) / (1 + shrinkage)
    radius = _Z_95 * np.sqrt((accuracy * (1 - accuracy) + shrinkage / 4) / size) / (1 + shrinkage)
    # Clipped, so that rounding cannot put an accuracy of 0 or 1 outside its interval.
    low, high = np.clip(centre - radius, 0, accuracy), np.clip(centre + radius, accuracy, 1)
    return float(low), float(high)


def compute_paired_p_value(
    is_correct_a: np.ndarray, is_correct_b: np.ndarray, groups: np.ndarray
) -> float:
    """Run a two-sided sign test over groups. For singleton groups it is McNemar's exact test."""
    differences = np.bincount(groups, weights=is_correct_a.astype(int) - is_correct_b)
    wins, losses = int((differences > 0).sum()), int((differences < 0).sum())
    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, np.float64(0.5))))


@dataclass(frozen=True)
class AccuracyGain:
    """A paired comparison of `method` with the method `over`. The fields become table columns."""

    method: str
    over: str
    points: float  # the difference in accuracy, in percentage points
    only_method_right: int
    only_other_right: int
    p_value: float

    @property
    def verdict(self) -> str:
        if self.p_value >= _SIGNIFICANCE_LEVEL:
            return "could be chance"
        return "better" if self.points > 0 else "worse"


def compute_accuracy_gain(result: Evaluation, over: Evaluation) -> AccuracyGain:
    """Compare two evaluations on the same folds, with `compute_paired_p_value`."""
    _require_same_folds([result, over])
    return AccuracyGain(
        result.method,
        over.method,
        100 * (result.accuracy - over.accuracy),
        int((result.is_correct & ~over.is_correct).sum()),
        int((over.is_correct & ~result.is_correct).sum()),
        compute_paired_p_value(result.is_correct, over.is_correct, np.array(result.units)),
    )


def build_summary_table(results: Sequence[Evaluation]) -> pd.DataFrame:
    """Return one row of `Evaluation.to_summary` per method, by descending accuracy."""
    table = pd.DataFrame([result.to_summary() for result in results])
    return table.sort_values("accuracy", ascending=False, kind="stable", ignore_index=True)


def compare_on_answered_texts(results: Sequence[Evaluation]) -> pd.DataFrame:
    """Return each method's accuracy on the texts that all of them answered, or an empty table.

    This removes the advantage of a method that abstains on hard texts.
    """
    _require_same_folds(results)
    mask = np.all([result.is_answered for result in results], axis=0)
    return pd.DataFrame([_summarize_subset(result, mask) for result in results if mask.any()])


def compute_accuracy_by_length(result: Evaluation) -> pd.DataFrame:
    """Return the accuracy in each non-empty bin of word counts, in ascending order."""
    bins = np.searchsorted(_LENGTH_BIN_EDGES, result.words, side="right") - 1
    names = [f"{start:,}–{end - 1:,}" for start, end in pairwise(_LENGTH_BIN_EDGES)]
    names.append(f"{_LENGTH_BIN_EDGES[-1]:,}+")
    return pd.DataFrame(
        [{"words": names[i], **_summarize_subset(result, bins == i)} for i in np.unique(bins)]
    )


def compute_accuracy_by_class(result: Evaluation) -> pd.DataFrame:
    """Return each class's recall, in the column "accuracy", with its interval."""
    labels, classes = np.array(result.labels, dtype=object), sorted(set(result.labels))
    return pd.DataFrame(
        [{"class": label, **_summarize_subset(result, labels == label)} for label in classes]
    )


def _summarize_subset(result: Evaluation, mask: np.ndarray) -> dict[str, str | float]:
    is_correct = result.is_correct[mask]
    low, high = compute_accuracy_interval(is_correct, np.array(result.units)[mask])
    return {
        "method": result.method,
        "texts": len(is_correct),
        "accuracy": float(is_correct.mean()),
        "low": low,
        "high": high,
    }


def _require_same_folds(results: Sequence[Evaluation]) -> None:
    for result in results:
        if (result.labels, result.test_folds) != (results[0].labels, results[0].test_folds):
            raise InputError(
                f"The results of {results[0].method} and {result.method} come from different "
                "texts or folds. Evaluate both on the same texts, with the same folds and seed."
            )


# Each takes the true class codes and the predicted ones, where -1 is an abstention.
_SCORING_FUNCTIONS: dict[str, Callable[[np.ndarray, np.ndarray], Any]] = {
    "accuracy": lambda true, predicted: np.mean(true == predicted),
    "balanced_accuracy": lambda true, predicted: _macro_average(recall_score, true, predicted),
    "f1_macro": lambda true, predicted: _macro_average(f1_score, true, predicted),
    "validity": lambda true, predicted: np.mean(predicted >= 0),
    "valid_accuracy": lambda true, predicted: (
        np.sum(true == predicted) / max(np.sum(predicted >= 0), 1)
    ),
}


def scorer(name: str = "accuracy") -> Callable[..., float]:
    """Create a scikit-learn scorer that counts a prediction of None as an error.

    scikit-learn's own scorers cannot take None.

    Parameters
    ----------
    name
        "accuracy", "balanced_accuracy", "f1_macro", "validity" (the fraction answered) or
        "valid_accuracy" (the accuracy on answered texts, or 0 if there are none).

    Returns
    -------
    callable
        A function of (estimator, texts, labels), for the `scoring` parameter.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> from nonstd import classifier
    >>> texts, authors = ["lol a", "lol b", "btw c", "plain"], list("xxyy")
    >>> cross_val_score(classifier("unification"), texts, authors, cv=2, scoring=scorer())
    array([0.5, 0.5])
    """
    if name not in _SCORING_FUNCTIONS:
        names = ", ".join(_SCORING_FUNCTIONS)
        raise InputError(f"There is no scorer {name!r}. Choose one of: {names}.")
    return partial(_score_model, name)


def _score_model(name: str, model: Any, texts: Iterable[str], labels: Iterable[Any]) -> float:
    codes = pd.factorize(np.fromiter([*labels, *model.predict(texts)], object))[0]
    return float(_SCORING_FUNCTIONS[name](*np.split(codes, 2)))


def _macro_average(metric: Callable[..., float], true: np.ndarray, predicted: np.ndarray) -> float:
    return metric(true, predicted, labels=np.unique(true), average="macro")
