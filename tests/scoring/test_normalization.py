"""Centering and cohort normalization, against direct computation on the vectors."""

import numpy as np
import pytest

import nonstd
from nonstd.scoring.calibration import SameAuthorCalibrator
from nonstd.scoring.domain_shift import estimate_domain_shift
from nonstd.scoring.normalization import (
    NormalizedScores,
    center_gram_matrix,
    compare_embeddings,
    compute_cosines,
    u_center_gram_matrices,
)

VECTORS = np.random.default_rng(0).normal(1, 1, (7, 4))


def get_centered_products(scores):
    return scores.z_scores * scores.units


def test_double_centering_equals_centering_the_vectors():
    centered = VECTORS - VECTORS.mean(axis=0)
    assert center_gram_matrix(VECTORS @ VECTORS.T) == pytest.approx(centered @ centered.T)


def test_weighted_centering_subtracts_the_weighted_mean():
    weights = np.arange(1.0, 8)
    centered = VECTORS - np.average(VECTORS, axis=0, weights=weights)
    actual = center_gram_matrix(VECTORS @ VECTORS.T, np.outer(weights, weights))
    assert actual == pytest.approx(centered @ centered.T)


def test_u_centering_is_translation_invariant_with_zero_row_sums():
    grams = np.stack([vectors @ vectors.T * (1 - np.eye(7)) for vectors in (VECTORS, VECTORS + 3)])
    original, translated = u_center_gram_matrices(grams)
    assert original == pytest.approx(translated) and original.any()
    assert original.sum(axis=1) == pytest.approx(0)


def test_cosines_equal_products_of_unit_vectors():
    directions = VECTORS / np.linalg.norm(VECTORS, axis=1, keepdims=True)
    assert compute_cosines(VECTORS @ VECTORS.T) == pytest.approx(directions @ directions.T)


def test_target_pairs_do_not_count_as_domain_shift():
    cosines = [0, 0, 0, 0.9, 0.9]
    assert estimate_domain_shift(cosines) == 1
    assert estimate_domain_shift(cosines, has_target_pairs=True) == 0
    assert estimate_domain_shift(0.185) == pytest.approx(0.5)


@pytest.mark.slow
@pytest.mark.parametrize("space", [0, 1], ids=["dense", "sparse"])
def test_the_centered_product_subtracts_the_cohort_mean(embeddings, cohort, space):
    first, second, size = embeddings[[0]], embeddings[[50]], len(cohort)
    gram = cohort.compute_products(cohort)[space].astype(float)
    # The mean's squared norm would be biased upwards by the members' self-products.
    cohort_mean = (gram.sum() - gram.trace()) / (size * (size - 1))
    expected = first.compute_products(second)[space] - first.compute_products(cohort)[space].mean()
    expected += cohort_mean - second.compute_products(cohort)[space].mean()
    actual = get_centered_products(compare_embeddings(first, second, cohort))[space]
    assert actual == pytest.approx(expected, rel=1e-3, abs=1e-6)


@pytest.mark.slow
def test_excluding_members_by_index_centers_as_removing_them_does(cohort):
    indices = np.arange(len(cohort))
    excluded = compare_embeddings(cohort, cohort, cohort, (indices, indices))
    removed = compare_embeddings(cohort[[2]], cohort[[7]], cohort[np.delete(indices, [2, 7])])
    expected = get_centered_products(removed)[:, 0, 0]
    assert get_centered_products(excluded)[:, 2, 7] == pytest.approx(expected, rel=1e-3, abs=1e-6)
    assert excluded.cohort_sizes[2, 7] == len(cohort) - 2


@pytest.mark.slow
def test_consistency_is_the_mean_product_of_a_samples_separate_texts(embeddings, cohort):
    sample, text = embeddings[[0, 1]].pool_rows(), embeddings[[2]]
    pooled, single = compare_embeddings(sample, text, cohort).consistency
    expected = get_centered_products(compare_embeddings(embeddings[[0]], embeddings[[1]], cohort))
    assert pooled.mean_products == pytest.approx(expected, rel=0.15, abs=0.002)
    assert pooled.support == pytest.approx(0.5, abs=0.03) and single.support == 0
    assert compare_embeddings(sample.as_single_texts(), text, cohort).consistency[0].support == 0


@pytest.mark.slow
def test_selected_pairs_score_as_they_do_in_the_full_matrix(embeddings, cohort):
    samples = embeddings[range(6)].pool_rows([0, 0, 1, 1, 1, 2])
    normalized = compare_embeddings(samples, embeddings[range(40, 45)], cohort)
    rows, columns = np.array([2, 0, 1]), np.array([4, 4, 0])
    parts = [normalized.select_pairs(rows[span], columns[span]) for span in np.s_[:1, 1:]]
    calibrator = SameAuthorCalibrator.load()
    actual = calibrator.score_pairs(NormalizedScores.concatenate(parts)).compute_log_ratios()
    expected = calibrator.score_pairs(normalized).compute_log_ratios()[rows, columns]
    assert actual[0] == pytest.approx(expected)


@pytest.mark.slow
def test_a_cohort_of_two_is_rejected(embeddings):
    with pytest.raises(nonstd.InputError, match="at least 3"):
        compare_embeddings(embeddings[[0]], embeddings[[1]], embeddings[[2, 3]])
