"""Fusion and Cosine Delta against a TF-IDF and SVM baseline: accuracy, calibration and speed."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.svm import LinearSVC

import nonstd
from benchmarks.corpora import FOUR_LANGUAGES, load_blog_groups, load_learners, load_table
from benchmarks.harness import measure_seconds, print_table, run_benchmark
from nonstd.corpus.batch import Batch
from nonstd.features.words import mask_topics
from nonstd.models.base import ClassPrior
from nonstd.models.blocked_kfold import compute_relative_positions
from nonstd.models.fusion.classifier import FusionClassifier


class TrainTestSplit(NamedTuple):
    train_texts: Batch
    train_labels: list[str]
    test_texts: Batch
    test_labels: np.ndarray


type NamedProtocol = tuple[str, list[TrainTestSplit]]

# A capitalized word inside a sentence, which is usually a proper name.
_PROPER_NAME = re.compile(r"(?<=[^\s.!?] )[A-Z][^\W\d_]+")


def build_baseline() -> Pipeline:
    """Return a linear SVM on TF-IDF of case-sensitive character 1-4-grams and word 1-2-grams."""
    characters = TfidfVectorizer(
        analyzer="char", ngram_range=(1, 4), lowercase=False, sublinear_tf=True, min_df=2
    )
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2)
    return make_pipeline(
        make_union(characters, words), LinearSVC(class_weight="balanced", random_state=0)
    )


def measure_chronological_splits(data_directory: Path) -> None:
    """Train on each author's first half, and test on their last quarter."""
    _print_accuracies(_generate_chronological_protocols(data_directory), shuffle=False)


def measure_shuffled_folds(data_directory: Path) -> None:
    _print_accuracies(_generate_shuffled_protocols(data_directory), shuffle=True)


def measure_native_language(data_directory: Path) -> None:
    """Predict native language on shuffled folds, also with names or content words masked."""
    _print_accuracies(_generate_language_protocols(data_directory), shuffle=True)


def compare_fold_strategies(data_directory: Path) -> None:
    """Compare `evaluate`'s shuffled and blocked estimates with the accuracy on later texts."""
    rows = []
    for name in ("IRC", "SMS"):
        frame, row = load_table(data_directory, name.lower()), {"Texts": name}
        for shuffle in (True, False):
            result = nonstd.evaluate(frame["text"], frame["author"], shuffle=shuffle)
            row[result.split_name] = f"{result.accuracy:.1%}"
        split = _split_chronologically(frame)
        model = nonstd.classifier("fusion").fit(split.train_texts, split.train_labels)
        rows.append(
            row | {"later texts": f"{model.score(split.test_texts, split.test_labels):.1%}"}
        )
    print_table(rows)


def measure_bitig_delta(data_directory: Path) -> None:
    """Run bitig's Cosine Delta on the shuffled folds, with its default of 1,000 words."""
    # bitig is optional: see benchmarks/requirements.txt.
    from bitig.corpus import Corpus, Document  # ty: ignore[import-not-found]
    from bitig.features.mfw import MFWExtractor  # ty: ignore[import-not-found]
    from bitig.methods.delta.cosine import CosineDelta  # ty: ignore[import-not-found]

    def score_split(split: TrainTestSplit, lowercase: bool) -> np.ndarray:
        train, test = (
            Corpus([Document(str(index), text) for index, text in enumerate(texts)])
            for texts in (split.train_texts, split.test_texts)
        )
        extractor = MFWExtractor(lowercase=lowercase)
        model = CosineDelta().fit(extractor.fit_transform(train), split.train_labels)
        return model.predict(extractor.transform(test)) == split.test_labels

    rows = []
    for name, splits in _generate_shuffled_protocols(data_directory):
        row = {"Texts": name}
        for title, lowercase in (("Case kept", False), ("Lower case", True)):
            row[title] = f"{np.hstack([score_split(s, lowercase) for s in splits]).mean():.1%}"
        rows.append(row)
    print_table(rows)


def measure_small_training_sets(data_directory: Path) -> None:
    """Train on few texts of six bloggers, with equal priors. The last row is imbalanced."""
    rows = []
    for sizes in ([1] * 6, [2] * 6, [5] * 6, [10] * 6, [2, 2, 5, 5, 15, 15]):
        splits = [_sample_split(group, sizes) for group in load_blog_groups(data_directory, 6)]
        outcomes = pd.concat(_run_methods(split, prior="equal") for split in splits)
        rows.append(
            {"Known texts an author": ", ".join(map(str, sorted(set(sizes))))}
            | {method: f"{outcomes[method].mean():.1%}" for method in ("baseline", "fusion")}
            | {"Fusion's mean confidence": f"{outcomes['confidence'].mean():.1%}"}
        )
    print_table(rows)


def measure_cross_validation_speed(data_directory: Path) -> None:
    """Time ten folds on six bloggers, from plain strings, against `cross_val_predict`."""
    *groups, warm_up_group = load_blog_groups(data_directory, 6, 6)
    # The warm-up loads the word list and the libraries, which the baseline loaded on import.
    nonstd.evaluate(warm_up_group["text"], warm_up_group["author"], folds=2)
    rows, speedups = [], []
    for group in groups:
        texts, labels = group["text"].tolist(), group["author"].tolist()
        folds = StratifiedKFold(10, shuffle=True, random_state=0)
        baseline_seconds = measure_seconds(
            partial(cross_val_predict, build_baseline(), texts, labels, cv=folds)
        )
        fusion_seconds = measure_seconds(partial(nonstd.evaluate, texts, labels, shuffle=True))
        speedups.append(baseline_seconds / fusion_seconds)
        rows.append(
            {
                "Posts": len(texts),
                "Baseline": f"{baseline_seconds:.1f} s",
                "Fusion": f"{fusion_seconds:.2f} s",
                "Times as fast": f"{speedups[-1]:.1f}",
                "Same as refitting": _matches_refitted_predictions(texts, labels),
            }
        )
    print_table(rows)
    print(f"\nMedian: {median(speedups):.1f} times as fast.")


def _matches_refitted_predictions(texts: list[str], labels: list[str]) -> bool:
    """Return whether `evaluate` predicts the same as a classifier fitted anew on each fold."""
    result = nonstd.evaluate(texts, labels, shuffle=True)
    strings, classes = np.array(texts, dtype=object), np.array(labels)
    folds, groups = np.array(result.test_folds), np.array(result.units)
    predictions = np.empty(len(texts), dtype=object)
    for fold in np.unique(folds):
        is_train = folds != fold
        model = nonstd.classifier("fusion").fit(
            strings[is_train], classes[is_train], groups[is_train]
        )
        predictions[~is_train] = model.predict(strings[~is_train])
    return predictions.tolist() == result.predictions


def _print_accuracies(protocols: Iterator[NamedProtocol], shuffle: bool) -> None:
    """Print each method's accuracy, fusion's relative error rate, and its calibration error."""
    rows = []
    for name, splits in protocols:
        outcomes = pd.concat(_run_methods(split, shuffle=shuffle) for split in splits)
        error_rates = 1 - outcomes.mean()
        error_ratio = error_rates["fusion"] / error_rates["baseline"]
        confidences, is_correct = outcomes["confidence"].to_numpy(), outcomes["fusion"].to_numpy()
        rows.append(
            {"Texts": name, "Tested": len(outcomes)}
            | {key: f"{1 - error_rates[key]:.1%}" for key in ("baseline", "delta", "fusion")}
            | {
                "Errors, fusion / baseline": f"{error_ratio:.2f}",
                "Calibration error": f"{_compute_calibration_error(confidences, is_correct):.3f}",
                "By chance": f"{_simulate_calibration_error(confidences):.3f}",
            }
        )
    print_table(rows)


def _generate_chronological_protocols(data_directory: Path) -> Iterator[NamedProtocol]:
    yield "6 bloggers", list(map(_split_chronologically, load_blog_groups(data_directory, 6)))
    yield "50 bloggers", [_split_chronologically(next(load_blog_groups(data_directory, 50)))]
    for name in ("SMS", "IRC", "Mail"):
        yield name, [_split_chronologically(load_table(data_directory, name.lower()))]
    tweets = load_table(data_directory, "tweets")
    group_indices = pd.factorize(tweets["author"])[0] // 50
    yield "50 people's tweets", [_split_chronologically(tweets[group_indices == i]) for i in (0, 1)]
    news = load_table(data_directory, "news")
    is_train = compute_relative_positions(pd.factorize(news["author"])[0]) < 0.5
    yield "News, first half against second", [_build_split(news, is_train, ~is_train)]


def _generate_shuffled_protocols(data_directory: Path) -> Iterator[NamedProtocol]:
    groups = load_blog_groups(data_directory, 6)
    splits = [split for group in groups for split in _split_stratified(group, 4)[:2]]
    yield "6 bloggers", splits
    yield "The same, white space collapsed", [_collapse_whitespace(split) for split in splits]
    yield "50 bloggers", _split_stratified(next(load_blog_groups(data_directory, 50)), 4)[:1]
    for name in ("SMS", "IRC", "Mail", "News"):
        yield name, _split_stratified(load_table(data_directory, name.lower()), 4)[:1]


def _generate_language_protocols(data_directory: Path) -> Iterator[NamedProtocol]:
    for name, languages in (("4 languages", FOUR_LANGUAGES), ("14 languages", None)):
        frame = load_learners(data_directory, languages)
        for suffix, texts in (
            ("", frame["text"]),
            (", names hidden", [_PROPER_NAME.sub("Thing", text) for text in frame["text"]]),
            (", names and topic hidden", mask_topics(Batch(frame["text"]))),
        ):
            yield name + suffix, _split_stratified(frame.assign(text=texts), 5, "native_language")


def _split_chronologically(frame: pd.DataFrame) -> TrainTestSplit:
    positions = compute_relative_positions(pd.factorize(frame["author"])[0], frame.get("date"))
    order = np.argsort(positions, kind="stable")
    return _build_split(frame.iloc[order], positions[order] < 0.5, positions[order] > 0.75)


def _split_stratified(
    frame: pd.DataFrame, fold_count: int, label: str = "author"
) -> list[TrainTestSplit]:
    splitter = StratifiedKFold(fold_count, shuffle=True, random_state=0)
    folds = splitter.split(frame, frame[label].tolist())
    return [_build_split(frame, train, test, label) for train, test in folds]


def _sample_split(group: pd.DataFrame, train_sizes: list[int]) -> TrainTestSplit:
    """Draw five test texts per author, and `train_sizes[i]` training texts of author i."""
    group = group.sample(frac=1, random_state=0)
    ranks = group.groupby("author").cumcount().to_numpy()
    limits = np.array(train_sizes)[pd.factorize(group["author"], sort=True)[0]]
    return _build_split(group, (ranks >= 5) & (ranks < 5 + limits), ranks < 5)


def _build_split(
    frame: pd.DataFrame, train: np.ndarray, test: np.ndarray, label: str = "author"
) -> TrainTestSplit:
    texts, labels = Batch(frame["text"]), frame[label].to_numpy(dtype=object)
    return TrainTestSplit(texts.take(train), labels[train].tolist(), texts.take(test), labels[test])


def _collapse_whitespace(split: TrainTestSplit) -> TrainTestSplit:
    return split._replace(test_texts=Batch(" ".join(text.split()) for text in split.test_texts))


def _run_methods(
    split: TrainTestSplit, prior: ClassPrior = "frequency", shuffle: bool = True
) -> pd.DataFrame:
    """Return, per test text, whether each method is correct, and fusion's top probability."""
    baseline = build_baseline().fit(list(split.train_texts), split.train_labels)
    delta = nonstd.classifier("delta", prior=prior).fit(split.train_texts, split.train_labels)
    fusion = FusionClassifier(prior=prior, shuffle=shuffle).fit(
        split.train_texts, split.train_labels
    )
    probabilities = fusion.predict_proba(split.test_texts)
    return pd.DataFrame(
        {
            "baseline": baseline.predict(list(split.test_texts)) == split.test_labels,
            "delta": delta.predict(split.test_texts) == split.test_labels,
            "fusion": fusion.select_classes(probabilities) == split.test_labels,
            "confidence": probabilities.max(axis=1),
        }
    )


def _compute_calibration_error(confidences: np.ndarray, is_correct: np.ndarray) -> float:
    """Return the expected calibration error of the top label, in ten equal-width bins."""
    bins = np.minimum(confidences * 10, 9).astype(int)
    return np.abs(np.bincount(bins, is_correct - confidences)).sum() / len(confidences)


def _simulate_calibration_error(confidences: np.ndarray) -> float:
    """Return the mean calibration error of a perfectly calibrated model at this sample size."""
    outcomes = np.random.default_rng(0).random((200, len(confidences))) < confidences
    return float(np.mean([_compute_calibration_error(confidences, row) for row in outcomes]))


if __name__ == "__main__":
    parts = {
        "later": measure_chronological_splits,
        "shuffled": measure_shuffled_folds,
        "languages": measure_native_language,
        "stretches": compare_fold_strategies,
        "peer": measure_bitig_delta,
        "few": measure_small_training_sets,
        "speed": measure_cross_validation_speed,
    }
    run_benchmark(__doc__, parts)
