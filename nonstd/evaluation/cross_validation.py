"""Cross-validation of one method, with folds run in parallel through joblib."""

from collections.abc import Iterable
from contextvars import copy_context
from time import perf_counter
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed
from joblib.parallel import get_active_backend
from sklearn.base import BaseEstimator, clone
from threadpoolctl import threadpool_limits

from nonstd.corpus.corpus import Corpus
from nonstd.detection.settings import Settings
from nonstd.evaluation.metrics import Evaluation
from nonstd.evaluation.splitters import CrossValidationDataset
from nonstd.features.words import count_total_words
from nonstd.models.base import TextClassifier, find_top_classes
from nonstd.models.blocked_kfold import Fold
from nonstd.models.registry import DEFAULT_METHOD, check_training_size, classifier, find_method
from nonstd.progress import check_cancellation, track_progress, use_progress_listener

# Each running fold holds a model of nearly all texts. This many characters take about 4 GB.
_MAX_CONCURRENT_CHARACTERS = 40_000_000


def evaluate(
    texts: Iterable[str],
    labels: Iterable[Any],
    method: str | BaseEstimator = DEFAULT_METHOD,
    folds: int = 10,
    groups: Iterable[Any] | None = None,
    seed: int = 0,
    settings: Settings | None = None,
    *,
    dates: Iterable[Any] | None = None,
    shuffle: bool = False,
) -> Evaluation:
    """Cross-validate a classifier.

    Parameters
    ----------
    texts, labels
        One label per text. Unlabelled texts are omitted, and reported in the result's `notes`.
    method
        A method name, or any scikit-learn classifier over strings.
    folds
        The number of folds. Each tests one contiguous block of every class's texts, which
        estimates the accuracy on later texts.
    groups
        Texts with equal values are never split between training and test, nor are duplicates.
        Whole groups are then assigned to folds at random.
    seed
        The seed of shuffled folds, and of methods that sample.
    settings
        The detector's word list, categories and rulings.
    dates
        Datetimes or strings that order the texts. The default is the input order.
    shuffle
        Use stratified random folds. These overstate the accuracy if adjacent texts share a
        conversation.

    Returns
    -------
    Evaluation
        The out-of-fold predictions and their metrics.

    Examples
    --------
    >>> evaluate(["lol a", "lol b", "btw c", "btw d"], list("xxyy"), "unification").accuracy
    1.0
    """
    dataset = CrossValidationDataset.from_texts(
        texts, labels, folds, groups, seed, dates=dates, shuffle=shuffle
    )
    return cross_validate(dataset, method, settings)


def evaluate_corpus(
    corpus: Corpus,
    method: str | BaseEstimator = DEFAULT_METHOD,
    label: str = "author",
    groups: str | None = None,
    folds: int = 10,
    seed: int = 0,
    settings: Settings | None = None,
    shuffle: bool = False,
) -> Evaluation:
    """Run `evaluate` on the column `label`, holding out whole values of the column `groups`.

    Chunks of one text stay in one fold, as do a writer's texts if the label is not the author.
    """
    dataset = CrossValidationDataset.from_corpus(corpus, label, groups, folds, seed, shuffle)
    return cross_validate(dataset, method, settings)


def cross_validate(
    dataset: CrossValidationDataset,
    method: str | BaseEstimator = DEFAULT_METHOD,
    settings: Settings | None = None,
) -> Evaluation:
    """Fit a clone of `method` on each fold of `dataset`, and predict that fold's test texts."""
    model = classifier(method, seed=dataset.seed) if isinstance(method, str) else clone(method)
    if isinstance(model, TextClassifier):
        if settings is not None:
            model.set_params(settings=settings)
        if dataset.shuffle and "shuffle" in model.get_params():
            model.set_params(shuffle=True)
    check_training_size(model, len(dataset), len(dataset.classes))
    name = entry.name if (entry := find_method(model)) else type(model).__name__
    folds = dataset.folds
    # Counted before the folds run, so that tokenization reports its progress from this thread.
    word_counts = dataset.texts.measure(count_total_words)

    start_time = perf_counter()
    fold_outputs = _run_folds(model, dataset, f"Testing {name}")
    columns: dict[str, np.ndarray] = {}
    test_folds = np.empty(len(dataset), dtype=int)
    for index, (fold, output) in enumerate(zip(folds, fold_outputs, strict=True)):
        test_folds[fold.test] = index
        for column, values in output.items():
            columns.setdefault(column, np.full(len(dataset), None))[fold.test] = values

    lists = {column: values.tolist() for column, values in columns.items()}
    return Evaluation(
        method=name,
        labels=dataset.labels.tolist(),
        predictions=lists["predictions"],
        rows=dataset.rows.tolist(),
        test_folds=test_folds.tolist(),
        units=dataset.groups.tolist(),
        words=word_counts.tolist(),
        confidences=[p or 0.0 for p in lists["confidences"]] if "confidences" in lists else None,
        stages=[stage or "" for stage in lists["stages"]] if "stages" in lists else None,
        seed=dataset.seed,
        notes=list(dataset.notes),
        seconds=perf_counter() - start_time,
        shuffled=dataset.shuffle,
    )


def _run_folds(model: Any, dataset: CrossValidationDataset, activity: str) -> list[dict[str, Any]]:
    # Threads share the batch's cache. `joblib.parallel_config` overrides the backend and the count.
    worker_count = get_active_backend()[1] or _choose_worker_count(dataset)
    parallel = Parallel(worker_count, prefer="threads", return_as="generator")
    run_fold = delayed(_CancellableFoldRunner().run_fold)
    # The workers already use all cores. BLAS threads on top of them would double the run time.
    with threadpool_limits(None if worker_count == 1 else 1):
        outputs = parallel(run_fold(clone(model), dataset, fold) for fold in dataset.folds)
        return list(track_progress(outputs, activity, len(dataset.folds)))


def _choose_worker_count(dataset: CrossValidationDataset) -> int:
    character_count = sum(map(len, dataset.texts)) or 1
    return min(cpu_count(), max(_MAX_CONCURRENT_CHARACTERS // character_count, 1))


class _CancellableFoldRunner:
    """Forwards a worker thread's cancellation checks to the progress listener of its creator."""

    def __init__(self) -> None:
        self._context = copy_context()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        # A listener cannot be sent to another process.
        return _CancellableFoldRunner, ()

    def run_fold(self, model: Any, dataset: CrossValidationDataset, fold: Fold) -> dict[str, Any]:
        with use_progress_listener(lambda *_: self._context.copy().run(check_cancellation)):
            return _fit_and_predict(model, dataset, fold)


def _fit_and_predict(model: Any, dataset: CrossValidationDataset, fold: Fold) -> dict[str, Any]:
    """Return the test texts' "predictions", and "confidences" or "stages" if the model has them."""
    labels = dataset.labels[fold.train].tolist()
    if len(set(labels)) < 2:
        # Most learners reject a single class, and its prediction is trivial.
        return {"predictions": labels[0] if labels else None}
    training_texts, test_texts = dataset.texts.take(fold.train), dataset.texts.take(fold.test)
    is_text_classifier = isinstance(model, TextClassifier)
    if is_text_classifier:
        dates = None if dataset.dates is None else dataset.dates[fold.train]
        model.fit(training_texts, labels, dataset.groups[fold.train], dates)
    else:
        model.fit(list(training_texts), labels)
        test_texts = list(test_texts)

    output = {}
    if hasattr(model, "predict_stages"):
        output["stages"] = model.predict_stages(test_texts)
    if not hasattr(model, "predict_proba"):
        return output | {"predictions": model.predict(test_texts)}
    probabilities = model.predict_proba(test_texts)
    # `predict` scores the texts again, so it is called only to break ties.
    if is_text_classifier and (find_top_classes(probabilities).sum(axis=1) == 1).all():
        predictions = model.select_classes(probabilities)
    else:
        predictions = model.predict(test_texts)
    return output | {"predictions": predictions, "confidences": probabilities.max(axis=1)}
