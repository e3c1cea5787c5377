"""The steps "naming" and "variants": the rejection rule and the rates of variants."""

from collections import defaultdict
from math import inf

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from nonstd.detection.lexicon import load_chat_spellings
from nonstd.detection.rules import load_chat_rules
from nonstd.evidence.ranking import MIN_PROSE_WORDS, TrainingSet
from nonstd.evidence.text_index import TextIndex
from nonstd.evidence.variants import iter_choices
from nonstd.features.habits import LAYOUT_CHOICES, TEXT_ENDING_CHOICE, WORD_CHOICES
from nonstd.features.words import count_total_words
from nonstd.progress import track_progress
from nonstd.scoring.calibration import NetworkParameters
from nonstd.tasks.attribution import rejection
from nonstd.tasks.attribution.classifier import OpenSetClassifier
from nonstd.training.calibrators.base import Parameters, fit_networks
from nonstd.training.population import Population
from nonstd.training.trials import (
    IMPOSTOR_CODE,
    AttributionCase,
    TrialSampler,
)

_MAX_OPEN_SET_CASES, _MIN_OPEN_SET_CASES, _THRESHOLD_FOLDS = 1_400, 40, 4
_FALSE_ACCEPTANCE_RATE, _FALSE_REJECTION_RATE = 0.035, 0.017
_CLIPPED_QUANTILE = 0.002


def fit_rejection_rule(population: Population) -> Parameters:
    """Fit attribution's two calibrators and their thresholds on simulated open-set cases.

    The thresholds come from out-of-fold probabilities. On a small population the networks overfit,
    and in-sample thresholds would accept several times as many impostors as intended.
    """
    count = population.scale_trial_count(_MAX_OPEN_SET_CASES, _MIN_OPEN_SET_CASES)
    cases = TrialSampler().sample_open_set_cases(population.get_held_out_histories(), count)
    frames = map(_run_open_set_case, track_progress(cases, "Trying mock cases", count))
    trials = pd.concat(dict(enumerate(frames)), names=["case", "row"])
    trials = trials[trials["word_count"] >= MIN_PROSE_WORDS]
    features, labels = trials.drop(columns=["label", "word_count"]), trials["label"].to_numpy()
    probabilities, case_indices = np.zeros((len(trials), 3)), trials.index.get_level_values("case")
    for train, test in GroupKFold(_THRESHOLD_FOLDS).split(trials, groups=case_indices):
        parameters = _fit_open_set_networks(features.iloc[train], labels[train])
        calibrator = rejection.OpenSetCalibrator.from_parameters(parameters)
        probabilities[test] = calibrator.compute_probabilities(features.iloc[test])
    is_impostor = labels == rejection.IMPOSTOR
    is_rejectable = ~is_impostor & (
        trials["word_count"].to_numpy() >= rejection.MIN_REJECTION_WORDS
    )
    impostor_scores = probabilities[is_impostor, rejection.TOP_CANDIDATE]
    target_scores = probabilities[is_rejectable, rejection.IMPOSTOR]
    return _fit_open_set_networks(features, labels) | {
        "named_from": round(np.quantile(impostor_scores, 1 - _FALSE_ACCEPTANCE_RATE), 3),
        "excluded_from": round(np.quantile(target_scores, 1 - _FALSE_REJECTION_RATE), 3),
    }


def _run_open_set_case(case: AttributionCase) -> pd.DataFrame:
    """Return each question's rejection features, with its `label` and its `word_count`."""
    classifier = OpenSetClassifier().fit(
        TrainingSet.from_texts(case.known_texts, case.known_authors)
    )
    assert classifier.rejection_rule_
    chunks, authors = classifier.chunk_questions(case.questions), np.array(case.question_authors)
    log_odds = classifier.score_chunks(chunks)
    is_correct = log_odds.argmax(axis=1) == authors
    labels = np.where(is_correct, rejection.TOP_CANDIDATE, rejection.OTHER_CANDIDATE)
    return classifier.rejection_rule_.features.compute_question_features(chunks, log_odds).assign(
        label=np.where(authors == IMPOSTOR_CODE, rejection.IMPOSTOR, labels),
        word_count=np.bincount(chunks.question_indices, count_total_words(chunks.texts)),
    )


def _fit_open_set_networks(features: pd.DataFrame, labels: np.ndarray) -> Parameters:
    ranges = features.quantile([_CLIPPED_QUANTILE, 1 - _CLIPPED_QUANTILE]).round(3)
    inputs = features.to_numpy().clip(*ranges.to_numpy())

    def fit_label(label: int, mask: np.ndarray) -> list[NetworkParameters]:
        # The questions of one case are strongly correlated, so the L2 penalty is high.
        targets, weights = labels[mask] == label, np.ones(mask.sum())
        return fit_networks(inputs[mask], targets, weights, 16, penalty=1.0, learning_rate=0.003)

    return {
        "ranges": ranges.to_dict("list"),
        "leader": fit_label(rejection.TOP_CANDIDATE, np.ones(len(labels), bool)),
        "stranger": fit_label(rejection.IMPOSTOR, labels != rejection.TOP_CANDIDATE),
    }


_MIN_VARIANT_AUTHORS = 20


def fit_variant_rates(population: Population) -> Parameters:
    """Estimate each listed variant's relative frequency, averaged over each domain's authors."""
    tables = population.held_out
    indexes = [TextIndex(name, tables[name]["text"], max_characters=inf) for name in tables]
    author_codes = [pd.factorize(table["author"])[0] for table in tables.values()]
    # Only listed spellings are stored, so that the file contains no word from the population.
    listed = load_chat_spellings().keys() | load_chat_rules().keys()
    rates: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for choice in iter_choices(indexes):
        standard = WORD_CHOICES.get(choice.key, (choice.key,))
        variants = [
            variant
            for variant in choice.searches
            if choice.key in LAYOUT_CHOICES or variant in standard or variant in listed
        ]
        # A population's texts are often truncated, so their endings are not the author's.
        if len(variants) < 2 or choice.key == TEXT_ENDING_CHOICE:
            continue
        for index, codes in zip(indexes, author_codes, strict=True):
            counts = pd.DataFrame(
                {
                    variant: np.bincount(codes[matches.rows], minlength=codes.max() + 1)
                    for variant, matches in choice.find_variants(index).items()
                }
            )
            counts = counts[counts.any(axis="columns")]
            if len(counts) >= _MIN_VARIANT_AUTHORS:
                means = counts.div(counts.sum(axis="columns"), axis="index").mean()
                for variant in variants:
                    rates[choice.key][variant].append(round(float(means[variant]), 3))
    return rates
