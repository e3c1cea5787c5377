"""The step "fusion": the prior of the stacking weights."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from nonstd.corpus.batch import Batch
from nonstd.corpus.duplicates import merge_groups_with_duplicates
from nonstd.models.fusion.ensemble import BaseScores, ShardedEnsemble
from nonstd.models.fusion.scorers import extract_features
from nonstd.models.fusion.stacking import (
    STACKING_FEATURES,
    ChoiceSample,
    StackingModel,
    fit_conditional_logit,
)
from nonstd.progress import track_progress
from nonstd.training.calibrators.base import Parameters
from nonstd.training.population import Population
from nonstd.training.trials import (
    MAX_CLOSED_SET_AUTHORS,
    AttributionCase,
    TrialSampler,
)

# It only keeps a feature that is always 0 from making the fit singular.
_FUSION_PRIOR_PRECISION = 0.1


class _FusionTrial(NamedTuple):
    questions: ChoiceSample
    stacking: StackingModel
    held_out_scores: BaseScores  # of the known texts; empty with one text for each class


def fit_fusion_prior(population: Population) -> Parameters:
    """Fit the prior of fusion's stacking weights. A domain's weight is the root of its authors."""
    trials = []
    for name, histories in zip(
        population.held_out, population.get_held_out_histories(), strict=True
    ):
        cases = list(TrialSampler().sample_closed_set_cases(histories))
        progress = track_progress(cases, f"Trying fusion on {name}", len(cases))
        domain_trials = list(map(_run_fusion_trial, progress))
        weights = [trial.questions.sample_weights for trial in domain_trials]
        total = sum(map(np.sum, weights))
        for array in weights:
            array *= 100 * min(len(histories), MAX_CLOSED_SET_AUTHORS) ** 0.5 / total
        trials += domain_trials

    adaptable = [trial for trial in trials if len(trial.held_out_scores.lengths)]
    single_text = [trial for trial in trials if not len(trial.held_out_scores.lengths)]
    samples, size = [trial.questions for trial in adaptable], len(STACKING_FEATURES)
    prior = np.zeros(size), _FUSION_PRIOR_PRECISION * np.eye(size)
    mean, precision = fit_conditional_logit(samples, *prior)
    covariance = np.linalg.inv(precision) * sum(sample.sample_weights.sum() for sample in samples)
    parameters: Parameters = {
        "weights": dict(zip(STACKING_FEATURES, mean.round(3).tolist(), strict=True)),
        "covariance of one text": covariance.round(4).tolist(),
    }
    for trial in trials:
        trial.stacking.fit_weights(trial.held_out_scores, parameters)
    scales, variances = np.transpose([_fit_logit_scale([trial]) for trial in adaptable])
    # The variance of the cases' scales about 1, minus their sampling variance.
    variance = np.average((scales - 1) ** 2 - variances, weights=1 / (variances + 0.05))
    return parameters | {
        "spread of the scale": round(max(float(variance), 0.01) ** 0.5, 3),
        "scale with one text a class": round(_fit_logit_scale(single_text)[0], 3),
    }


def _run_fusion_trial(case: AttributionCase) -> _FusionTrial:
    texts, codes = Batch(case.known_texts), np.array(case.known_authors)
    groups = merge_groups_with_duplicates(texts)
    ensemble = ShardedEnsemble(texts, codes, groups, [], None, 0)
    stacking = StackingModel(ensemble.leave_group_out_scores, codes, groups, ensemble.trial_rows)
    scores = ensemble.compute_scores(extract_features(Batch(chain(*case.questions)), None))
    # Authors get equal weight, or the model would learn that prolific ones are questioned more.
    authors = np.array(case.question_authors, dtype=int)
    sample = ChoiceSample(
        stacking.build_features(scores), authors, 1 / np.bincount(authors)[authors]
    )
    return _FusionTrial(sample, stacking, ensemble.leave_group_out_scores)


def _fit_logit_scale(trials: list[_FusionTrial]) -> tuple[float, float]:
    """Return the inverse temperature that calibrates the trials' log odds, and its variance."""
    samples = [
        ChoiceSample(np.tensordot(stacking.weights, features, 1)[None], codes, np.ones(len(codes)))
        for (features, codes, _), stacking, _ in trials
    ]
    scale, precision = fit_conditional_logit(samples, np.ones(1), np.eye(1))
    return float(scale[0]), float(1 / precision[0, 0])
