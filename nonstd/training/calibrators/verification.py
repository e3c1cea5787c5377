"""The steps "score" and "kinds": the same-author calibrator and the genre threshold."""

import numpy as np
from scipy import optimize

from nonstd.features.genre import GenreModel
from nonstd.progress import track_progress
from nonstd.scoring.calibration import SameAuthorCalibrator, compute_cllr
from nonstd.scoring.embedding import embed_texts
from nonstd.scoring.normalization import NormalizedScores, compare_embeddings
from nonstd.training.calibrators.base import Parameters
from nonstd.training.population import Population
from nonstd.training.trials import (
    TrialSampler,
)

_MAX_SCORE_ROUNDS, _MIN_SCORE_ROUNDS, _IMPOSTORS_PER_TARGET = 64, 12, 5
# The initial value, lower bound and upper bound of each parameter of `SameAuthorCalibrator`.
_SCORE_SEARCH_SPACE = {
    "dense_bend": (3, 0.5, 30),
    "sparse_bend": (2, 0.5, 30),
    "growth": (0.35, 0, 1.5),
    "usual_support": (0.6, 0.05, 30),
    "kept": (0.9, 0.1, 3),
    "half_words": (100, 5, 1_000),
    "separation": (4, 0.5, 10),
    "doubt": (0.3, 0.05, 1),
    "usual_doubt": (0.5, 0.05, 1),
}


def fit_same_author_calibrator(population: Population) -> Parameters:
    """Minimize Cllr over verification trials with varied sample lengths and cohort sizes."""
    normalized, is_target = _run_verification_trials(population)
    initial, lower, upper = np.transpose(list(_SCORE_SEARCH_SPACE.values()))
    scales = np.maximum(initial, 1)

    def build_parameters(scaled: np.ndarray) -> dict[str, float]:
        # Fitted weights would favour the dense score, which is the weaker on unseen genres. Both
        # therefore get one weight, which scales the impostors' standard deviation to 1.
        parameters = dict(zip(_SCORE_SEARCH_SPACE, scaled * scales, strict=True))
        unweighted = SameAuthorCalibrator.from_parameters(parameters | {"dense": 1, "sparse": 1})
        scores = unweighted.compress_scores(normalized.z_scores[..., ~is_target]).sum(axis=0)
        return parameters | dict.fromkeys(("dense", "sparse"), 1 / scores.std())

    def compute_cost(scaled: np.ndarray) -> float:
        calibrator = SameAuthorCalibrator.from_parameters(build_parameters(scaled))
        log_ratios = calibrator.score_pairs(normalized).compute_log_ratios().ravel()
        return compute_cllr(log_ratios[is_target], log_ratios[~is_target])

    bounds = optimize.Bounds(lower / scales, upper / scales)
    result = optimize.minimize(
        compute_cost, initial / scales, bounds=bounds, options={"ftol": 1e-5}
    )
    return {name: round(float(value), 3) for name, value in build_parameters(result.x).items()}


def _run_verification_trials(population: Population) -> tuple[NormalizedScores, np.ndarray]:
    sampler, domains = TrialSampler(), population.get_held_out_histories(min_texts=2)
    round_count = population.scale_trial_count(_MAX_SCORE_ROUNDS, _MIN_SCORE_ROUNDS)
    indices = sampler.sample_domains([domain.word_counts.sum() for domain in domains], round_count)
    parts, is_target, pair_count = [], [], _IMPOSTORS_PER_TARGET + 1
    for index in track_progress(indices, "Calibrating the same-author score", round_count):
        samples = sampler.sample_verification_round(domains[index])
        known, questioned = (embed_texts(texts).pool_rows(authors) for texts, authors in samples)
        for cohort_rows, rows, uses_questioned in sampler.sample_cohorts(len(known)):
            cohort = (questioned if uses_questioned else known)[cohort_rows]
            normalized = compare_embeddings(known[rows], questioned[rows], cohort)
            suspects, offsets = np.divmod(np.arange(len(rows) * pair_count), pair_count)
            authors = (suspects + offsets) % len(rows)
            parts.append(normalized.select_pairs(suspects, authors))
            is_target.append(suspects == authors)
    return NormalizedScores.concatenate(parts), np.concatenate(is_target)


_GENRE_FALSE_ALARM_RATE, _GENRE_CASES, _MIN_GENRE_VARIANCE = 0.015, 12, 1e-4


def fit_genre_threshold(population: Population) -> Parameters:
    """Fit the within-genre variances of `GenreModel`, and its threshold for another genre."""
    tables = list(population.held_out.values())
    models = [GenreModel(table["text"], table["author"], {}) for table in tables]
    parameters: Parameters = {"threshold": 1}
    for level in ("texts", "authors"):
        variances = np.mean([model.variances[level] for model in models], axis=0)
        parameters[level] = np.maximum(variances, _MIN_GENRE_VARIANCE).round(5).tolist()
    sampler, thresholds = TrialSampler(), []
    for table in tables:
        distances = []
        for _ in range(_GENRE_CASES):
            case = sampler.sample_genre_case(table)
            model = GenreModel(case.known_texts, case.known_authors, parameters)
            distances += [result.distance for result in model.compute_distances(case.questions)]
        thresholds.append(np.quantile(distances, 1 - _GENRE_FALSE_ALARM_RATE))
    return parameters | {"threshold": round(float(np.mean(thresholds)), 2)}
