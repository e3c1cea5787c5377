"""Estimate a method's error rates on the case's known texts, at a questioned text's length."""

from dataclasses import replace
from functools import partial

import numpy as np

from nonstd.corpus.chunking import build_samples
from nonstd.errors import InputError
from nonstd.models.blocked_kfold import compute_relative_positions
from nonstd.progress import track_progress
from nonstd.tasks.attribution.classifier import OpenSetClassifier
from nonstd.tasks.attribution.results import Validation

MAX_REFIT_TEXTS = 5_000

_MIN_SAMPLES, _TARGET_SAMPLES, _MAX_SAMPLES = 8, 30, 120
_MAX_TOTAL_WORDS = 20_000


def validate_at_length(classifier: OpenSetClassifier, word_count: int) -> Validation | None:
    """Count the outcomes of held-out samples of about `word_count` words; None with too few.

    The rejection rule already has held-out trials. The method is refitted only if it has no such
    rule, or if those trials are over twice as long as `word_count`.
    """
    rule = classifier.rejection_rule_
    if rule is None or not len(rule.target_trials):
        return _get_refitted_validation(classifier, word_count)
    targets = rule.target_trials.select_by_length(word_count)
    median_words = int(np.median(targets.word_counts))
    if median_words > 2 * word_count and (
        result := _get_refitted_validation(classifier, word_count)
    ):
        return result
    result = _count_outcomes(median_words, targets.is_correct, targets.is_named)
    if result and rule.impostor_trials:
        is_named = rule.impostor_trials.select_by_length(word_count).is_named
        return replace(result, strangers=len(is_named), strangers_named=int(is_named.sum()))
    return result


def _get_refitted_validation(classifier: OpenSetClassifier, word_count: int) -> Validation | None:
    if len(classifier.training_set_) > MAX_REFIT_TEXTS:
        return None
    # Rounding to a power of the square root of 2 lets questions of similar length share a result.
    word_count = round(2 ** (round(2 * np.log2(max(word_count, 1))) / 2))
    try:
        compute = partial(_cross_validate, classifier, word_count)
        return classifier.get_cached(("validation", word_count), compute)
    except InputError:
        return None


def _cross_validate(classifier: OpenSetClassifier, word_count: int) -> Validation | None:
    """Test each author's latest block, and then earlier ones until there are enough samples."""
    known, dataset = classifier.training_set_, classifier.training_set_.dataset
    max_samples = max(min(_MAX_SAMPLES, _MAX_TOTAL_WORDS // word_count), _TARGET_SAMPLES)
    is_correct, is_named = list[bool](), list[bool]()
    folds = list(enumerate(dataset.folds))[::-1]
    positions = compute_relative_positions(dataset.codes, dataset.dates)
    for fold_index, fold in track_progress(folds, "Trying held-out texts", len(folds)):
        unfitted = OpenSetClassifier(classifier.method, classifier.settings)
        fit_fold = partial(unfitted.fit, known.take(fold.train))
        refitted = classifier.get_cached(("fold", fold_index), fit_fold)
        test = fold.test[np.argsort(positions[fold.test], kind="stable")]
        test = test[np.sort(np.unique(dataset.duplicate_groups[test], return_index=True)[1])]
        questions, authors = list[list[str]](), list[int]()
        max_per_author = -(-max_samples // len(refitted.class_names_))
        for class_index, name in enumerate(refitted.class_names_):
            rows = (row for row in test if classifier.class_names_[dataset.codes[row]] == name)
            samples = build_samples([known.texts[row] for row in rows], word_count)[:max_per_author]
            questions += samples
            authors += [class_index] * len(samples)
        for prediction, author in zip(refitted.predict(questions), authors, strict=True):
            is_correct.append(prediction.top_index == author)
            is_named.append(prediction.named_index is not None)
        if len(is_correct) >= _TARGET_SAMPLES:
            break
    return _count_outcomes(word_count, np.array(is_correct, bool), np.array(is_named, bool))


def _count_outcomes(
    word_count: int, is_correct: np.ndarray, is_named: np.ndarray
) -> Validation | None:
    if len(is_correct) < _MIN_SAMPLES:
        return None
    masks = (is_correct, is_named & is_correct, is_named & ~is_correct)
    return Validation(len(is_correct), word_count, *(int(mask.sum()) for mask in masks))
