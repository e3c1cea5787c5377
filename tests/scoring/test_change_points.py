"""Change-point detection on synthetic embeddings."""

import numpy as np
import pytest

from nonstd.scoring.change_points import (
    assign_writers,
    find_change_points,
    generate_seeded_intervals,
)
from nonstd.scoring.splits import EmbeddingSequence, SplitCalibrator, find_best_split


def generate_sequence(*runs, seed=0):
    """Draw directions around one mean for each (author, text count)."""
    rng = np.random.default_rng(seed)
    dimension_count = SplitCalibrator.load(is_document=False).gate_weights.shape[1] - 2
    means = rng.normal(size=(5, dimension_count))
    rows = np.vstack(
        [means[author] + 2 * rng.normal(size=(count, dimension_count)) for author, count in runs]
    )
    directions = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return EmbeddingSequence(directions, np.full(len(rows), 12))


def find_positions(sequence):
    calibrator = SplitCalibrator.load(is_document=False)
    changes = find_change_points(sequence, calibrator, np.zeros(len(sequence), bool))
    return [change.position for change in changes]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_several_changes_in_a_long_sequence(seed):
    sequence = generate_sequence((0, 400), (1, 30), (2, 60), (0, 300), seed=seed)
    positions = find_positions(sequence)
    assert positions == [400, 430, 490]
    assert assign_writers(sequence, positions).tolist() == [0, 1, 2, 0]
    assert find_positions(generate_sequence((0, 700), seed=seed)) == []


def test_the_gain_equals_a_direct_sum_over_pairs():
    sequence = generate_sequence((0, 7), (1, 5))
    # This whitens the vectors, whereas the implementation works on their inner products.
    vectors = sequence.directions - sequence.directions.mean(axis=0)
    ridge = 1.5 * np.square(vectors).sum(axis=1).mean() * np.eye(vectors.shape[1])
    kernel = vectors @ np.linalg.solve(vectors.T @ vectors + ridge, vectors.T)
    is_pair = ~np.eye(12, dtype=bool)
    means = kernel.mean(axis=1, where=is_pair)
    centered = (kernel - means - means[:, None] + means.mean()) * is_pair
    gains = [centered[:n, :n].sum() / n + centered[n:, n:].sum() / (12 - n) for n in range(3, 10)]
    expected = np.array(gains) / (np.sqrt(np.mean(centered[is_pair] ** 2)) + 1e-4)
    assert find_best_split(sequence).gains[3:10] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("count", [1, 12, 199, 200, 201, 20_000])
def test_the_seeded_intervals_cover_every_text(count):
    intervals = generate_seeded_intervals(count)
    assert {row for interval in intervals for row in range(*interval)} == set(range(count))
