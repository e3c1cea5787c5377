"""The papers' experiments. Each yields its results as they finish."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np

from nonstd.detection.settings import Settings
from nonstd.errors import InputError
from nonstd.evaluation.cross_validation import cross_validate
from nonstd.evaluation.metrics import Evaluation
from nonstd.evaluation.splitters import CrossValidationDataset
from nonstd.features.stylometric import FEATURE_FAMILIES
from nonstd.models.base import draw_ranks_within_class
from nonstd.models.registry import check_training_size, classifier
from nonstd.progress import track_progress

_NEIGHBOUR_COUNTS = (1, 2, 3, 5, 7, 10, 15, 25)
_AUTHOR_COUNTS = (2, 4, 6, 10, 20, 50)
_CLASS_SIZE_STEPS = 5


@dataclass(frozen=True)
class CurvePoint:
    """Mean metrics at one value `x` of the swept parameter. The fields become table columns.

    `low` and `high` are the 95% interval of a single run, or the range of several runs.
    """

    series: str
    x: int | str
    accuracy: float
    low: float
    high: float
    validity: float
    valid_accuracy: float | None
    runs: int

    @classmethod
    def from_evaluations(cls, series: str, x: int | str, *results: Evaluation) -> CurvePoint:
        accuracies = [result.accuracy for result in results]
        valid_accuracies = [r.valid_accuracy for r in results if r.valid_accuracy is not None]
        low, high = results[0].interval if len(results) == 1 else (min(accuracies), max(accuracies))
        return cls(
            series,
            x,
            float(np.clip(np.mean(accuracies), low, high)),
            low,
            high,
            float(np.mean([result.validity for result in results])),
            float(np.mean(valid_accuracies)) if valid_accuracies else None,
            len(results),
        )


def compare_methods(
    dataset: CrossValidationDataset, methods: Sequence[str], settings: Settings | None = None
) -> Iterator[Evaluation]:
    """Cross-validate each method on the same folds, after checking the size limits of all."""
    for method in methods:
        check_training_size(classifier(method), len(dataset), len(dataset.classes))
    for method in track_progress(methods, "Comparing methods", len(methods)):
        yield cross_validate(dataset, method, settings)


def sweep_neighbour_count(
    dataset: CrossValidationDataset,
    neighbour_counts: Sequence[int] = _NEIGHBOUR_COUNTS,
    settings: Settings | None = None,
) -> Iterator[CurvePoint]:
    """Cross-validate `knn-bayes` for each k in `neighbour_counts`."""
    for k in track_progress(neighbour_counts, "Trying each K", len(neighbour_counts)):
        result = cross_validate(dataset, classifier("knn-bayes", k=k, seed=dataset.seed), settings)
        yield CurvePoint.from_evaluations(result.method, k, result)


def sweep_author_count(
    dataset: CrossValidationDataset,
    methods: Sequence[str],
    max_groups: int = 15,
    author_counts: Sequence[int] | None = None,
    settings: Settings | None = None,
) -> Iterator[CurvePoint]:
    """Average the accuracy over up to `max_groups` subsets of 2, 4, 6... classes.

    All methods get the same subsets. Classes with fewer than two independent texts are excluded,
    since no fold can both train and test on them.
    """
    independent_counts = np.bincount(np.unique([dataset.codes, dataset.groups], axis=1)[0])
    eligible = np.flatnonzero(independent_counts > 1)
    if author_counts is None:
        max_count = min(len(eligible), _AUTHOR_COUNTS[-1])
        author_counts = [*(count for count in _AUTHOR_COUNTS if count < max_count), max_count]
    if not all(2 <= count <= len(eligible) for count in author_counts):
        raise InputError(
            "Groups need at least 2 authors with two texts or more, and at most the "
            f"{len(eligible)} that there are. Add texts, or choose other group sizes."
        )
    subsets_by_count = {
        count: [
            dataset.take(np.isin(dataset.codes, eligible[list(group)]))
            for group in sample_author_groups(len(eligible), count, max_groups, dataset.seed)
        ]
        for count in author_counts
    }
    for method in methods:
        for count, subsets in subsets_by_count.items():
            check_training_size(classifier(method), max(map(len, subsets)), count)
    for count, subsets in subsets_by_count.items():
        for method in methods:
            tracked = track_progress(subsets, f"{method} on groups of {count}", len(subsets))
            results = (cross_validate(subset, method, settings) for subset in tracked)
            yield CurvePoint.from_evaluations(method, count, *results)


def sample_author_groups(
    author_count: int, group_size: int, max_groups: int, seed: int
) -> list[tuple[int, ...]]:
    """Return all combinations of `group_size` authors, or a seeded sample of `max_groups`."""
    if comb(author_count, group_size) <= max_groups:
        return list(combinations(range(author_count), group_size))
    rng = np.random.default_rng(seed)
    groups: set[tuple[int, ...]] = set()
    while len(groups) < max_groups:
        groups.add(tuple(sorted(rng.choice(author_count, group_size, replace=False).tolist())))
    return sorted(groups)


def sweep_class_size(
    dataset: CrossValidationDataset,
    methods: Sequence[str],
    sizes: Sequence[int] | None = None,
    settings: Settings | None = None,
) -> Iterator[CurvePoint]:
    """Cross-validate on nested samples of up to `sizes` texts per class (Tofighi et al., fig. 1).

    By default the sizes rise in five steps to the median class size.
    """
    ranks = draw_ranks_within_class(dataset.codes, dataset.seed)
    if sizes is None:
        steps = np.linspace(0, np.median(np.bincount(dataset.codes)), _CLASS_SIZE_STEPS + 1)[1:]
        sizes = sorted({max(int(step), _CLASS_SIZE_STEPS) for step in steps})
    for size in track_progress(sizes, "Trying each size", len(sizes)):
        for result in compare_methods(dataset.take(ranks < size), methods, settings):
            yield CurvePoint.from_evaluations(result.method, size, result)


def sweep_feature_families(
    dataset: CrossValidationDataset, method: str = "style-svm", settings: Settings | None = None
) -> Iterator[CurvePoint]:
    """Cross-validate each feature family alone and cumulatively (Tofighi et al., fig. 2)."""
    if "families" not in classifier(method).get_params():
        raise InputError(f"{method} has no feature families. Choose one of the style methods.")

    def evaluate_families(families: tuple[str, ...]) -> Evaluation:
        model = classifier(method, families=families, seed=dataset.seed)
        return cross_validate(dataset, model, settings)

    tracked = track_progress(FEATURE_FAMILIES, "Trying each family", len(FEATURE_FAMILIES))
    for index, family in enumerate(tracked):
        single = evaluate_families((family,))
        yield CurvePoint.from_evaluations("alone", family, single)
        cumulative = evaluate_families(FEATURE_FAMILIES[: index + 1]) if index else single
        yield CurvePoint.from_evaluations("added in turn", family, cumulative)
