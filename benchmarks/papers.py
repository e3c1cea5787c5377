"""The experiments of Guo and Qi and of Tofighi et al., by 10-fold cross-validation."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.corpora import FOUR_LANGUAGES, load_blog_groups, load_learners, load_table
from benchmarks.harness import measure_seconds, print_table, run_benchmark
from nonstd.detection.settings import Settings
from nonstd.evaluation.cross_validation import cross_validate
from nonstd.evaluation.experiments import (
    CurvePoint,
    compare_methods,
    sweep_class_size,
    sweep_feature_families,
)
from nonstd.evaluation.metrics import BASELINE_METHOD, Evaluation, compute_accuracy_gain
from nonstd.evaluation.splitters import CrossValidationDataset
from nonstd.models.registry import METHODS, STYLE_METHODS, classifier

GROUP_SIZES = (2, 4, 6)
GROUPS_PER_SIZE = 10
BASIC_METHODS = [name for name in METHODS if name.startswith("basic-")]
# Method name -> the paper's accuracy on the texts that the method answers.
PUBLISHED_ACCURACIES = {
    "knn-bayes": "",
    "unification": "85.1%",
    "unification-balanced": "(our form of M)",
    "frequency": "80.2%",
}
# Row title -> the classifier, and the paper's gain over the baseline in percentage points.
COMBINED_METHODS = {
    "concatenated": (classifier("concatenated"), "+4"),
    "cascade, M as published": (classifier("cascade", balanced=False), "+5.8"),
    "cascade, balanced M": (classifier("cascade"), "(our form of M)"),
}


def measure_mark_methods(data_directory: Path) -> None:
    """Replicate Guo and Qi's sections 5.2 to 5.4 with each word list, as means over 30 groups."""
    datasets = [dataset for size in GROUP_SIZES for dataset in _load_datasets(data_directory, size)]
    baselines = [cross_validate(dataset, BASELINE_METHOD) for dataset in datasets]
    baseline_accuracy = _format_mean(result.accuracy for result in baselines)
    print(f"{BASELINE_METHOD} is right on {baseline_accuracy} of all texts.")
    for settings in (Settings(), Settings(word_list="published")):
        print(f"\nWord list: {settings.word_list}\n")
        rows = []
        for method, published in PUBLISHED_ACCURACIES.items():
            results = [cross_validate(dataset, method, settings) for dataset in datasets]
            rows.append(_summarize_answered_texts(method, published, results, baselines))
        print_table(rows)
        print()
        rows = []
        for title, (model, published) in COMBINED_METHODS.items():
            results = [cross_validate(dataset, model, settings) for dataset in datasets]
            rows.append(_summarize_gain(title, published, results, baselines))
        print_table(rows)


def measure_held_out_groups(data_directory: Path) -> None:
    """Evaluate the balanced M and its cascade on 60 groups of bloggers not used for tuning."""
    posts = load_table(data_directory, "blog-large")
    group_ends = np.cumsum(GROUP_SIZES * 2 * GROUPS_PER_SIZE)
    group_indices = np.searchsorted(group_ends, pd.factorize(posts["author"])[0], side="right")
    groups = [posts[group_indices == index] for index in range(len(group_ends))]
    groups.sort(key=lambda group: group["author"].nunique())
    datasets = [_build_dataset(group) for group in groups]
    baselines, unification, cascade = (
        [cross_validate(dataset, method) for dataset in datasets]
        for method in (BASELINE_METHOD, "unification-balanced", "cascade")
    )
    print_table([_summarize_answered_texts("unification-balanced", "", unification, baselines)])
    print_table([_summarize_gain("cascade", "", cascade, baselines)])


def measure_basic_methods(data_directory: Path) -> None:
    """Replicate Guo and Qi's section 5.1: four classifiers on the basic statistics."""
    runs = [list(compare_methods(d, BASIC_METHODS)) for d in _load_datasets(data_directory, 6)]
    print_table(
        [
            {
                "Method": f"`{results[0].method}`",
                "Accuracy": _format_mean(r.accuracy for r in results),
            }
            for results in zip(*runs, strict=True)
        ]
    )


def measure_native_language(data_directory: Path) -> None:
    """Replicate Tofighi et al.'s figures 1 and 2, on learners with four native languages."""
    learners = load_learners(data_directory, FOUR_LANGUAGES)
    dataset = _build_dataset(learners, "native_language")
    print(f"Writers: {learners['native_language'].value_counts().to_dict()}\n")
    print_table(
        [
            {
                "Method": f"`{result.method}`",
                "Accuracy": f"{result.accuracy:.1%}",
                "95% interval": "{:.1%} to {:.1%}".format(*result.interval),
                "Macro-F1": f"{result.macro_f1:.2f}",
            }
            for result in compare_methods(dataset, STYLE_METHODS)
        ]
    )
    _print_curve("Texts a language", sweep_class_size(dataset, STYLE_METHODS, (15, 30, 45, 60)))
    _print_curve("Features of `style-svm`", sweep_feature_families(dataset))


def measure_speed(data_directory: Path) -> None:
    """Time both papers' methods on one group of six. Run this part alone to include loading."""
    group = next(load_blog_groups(data_directory, 6))
    methods = [name for name in METHODS if name not in ("fusion", "delta")]

    def evaluate_methods() -> list[Evaluation]:
        dataset = CrossValidationDataset.from_texts(group["text"], group["author"])
        return list(compare_methods(dataset, methods))

    seconds = measure_seconds(evaluate_methods)
    print_table([{"Methods": len(methods), "Texts": len(group), "Seconds": f"{seconds:.1f}"}])


def _build_dataset(frame: pd.DataFrame, label: str = "author") -> CrossValidationDataset:
    return CrossValidationDataset.from_texts(frame["text"], frame[label], shuffle=True)


def _load_datasets(data_directory: Path, author_count: int) -> list[CrossValidationDataset]:
    return list(
        map(_build_dataset, load_blog_groups(data_directory, author_count, GROUPS_PER_SIZE))
    )


def _format_mean(rates: Iterable[float | None]) -> str:
    return f"{np.mean([rate for rate in rates if rate is not None]):.1%}"


def _summarize_answered_texts(
    method: str, published: str, results: list[Evaluation], baselines: list[Evaluation]
) -> dict[str, str]:
    """Return a table row. `results` are ordered by group size, with equally many of each."""
    accuracies = np.array([result.valid_accuracy for result in results], dtype=object)
    by_size = zip(GROUP_SIZES, accuracies.reshape(len(GROUP_SIZES), -1), strict=True)
    pooled = np.concatenate([result.is_correct[result.is_answered] for result in results])
    return {
        "Method": f"`{method}`",
        "Paper": published,
        "Right on valid texts": _format_mean(accuracies),
        **{f"{size} authors": _format_mean(values) for size, values in by_size},
        "All groups' texts pooled": _format_mean(pooled),
        "Validity": _format_mean(result.validity for result in results),
        "Statistics on the same texts": _format_mean(
            baseline.is_correct[result.is_answered].mean()
            for result, baseline in zip(results, baselines, strict=True)
            if result.validity
        ),
    }


def _summarize_gain(
    title: str, published: str, results: list[Evaluation], baselines: list[Evaluation]
) -> dict[str, str]:
    gains = list(map(compute_accuracy_gain, results, baselines, strict=True))
    verdicts = [gain.verdict for gain in gains]
    return {
        "Method": title,
        "Paper": published,
        "Gain, points": f"{np.mean([gain.points for gain in gains]):+.1f}",
        "Accuracy": _format_mean(result.accuracy for result in results),
        "Groups better / worse at p < 0.05": (
            f"{verdicts.count('better')} / {verdicts.count('worse')}"
        ),
    }


def _print_curve(x_title: str, points: Iterable[CurvePoint]) -> None:
    rows: dict[object, dict[str, object]] = {}
    for point in points:
        rows.setdefault(point.x, {x_title: point.x})[point.series] = f"{point.accuracy:.1%}"
    print()
    print_table(list(rows.values()))


if __name__ == "__main__":
    parts = {
        "time": measure_speed,
        "marks": measure_mark_methods,
        "untuned": measure_held_out_groups,
        "statistics": measure_basic_methods,
        "languages": measure_native_language,
    }
    run_benchmark(__doc__, parts)
