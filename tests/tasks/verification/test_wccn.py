"""WCCN in kernel form, against whitening the vectors directly."""

import numpy as np
import pytest
from scipy import linalg

import nonstd
from nonstd.scoring.embedding import embed_texts
from nonstd.tasks.verification.wccn import WccnSpace

pytestmark = pytest.mark.slow

REFERENCE = nonstd.read("demo-reference")
ROWS = np.flatnonzero(REFERENCE.to_frame().groupby("author").cumcount() < 3)
AUTHORS = REFERENCE.author_codes[ROWS]


@pytest.fixture(scope="module")
def parts():
    return embed_texts(REFERENCE.texts)[ROWS]


@pytest.fixture(scope="module")
def texts():
    return embed_texts(nonstd.read("demo").texts[:3])


def compute_centered_product(space, pair):
    first, second = space.transform(pair[[0]]), space.transform(pair[[1]])
    products = first.embeddings.compute_products(second.embeddings)
    normalized = space.normalize_products(products, first, second)
    return (normalized.z_scores * normalized.units)[:, 0, 0]


def test_the_kernel_form_equals_whitening_the_dense_vectors(parts, texts):
    dense = parts.dense.astype(float)
    means = np.array([dense[author == AUTHORS].mean(axis=0) for author in AUTHORS])
    scatter = (dense - means).T @ (dense - means)
    ridge = 0.7 * np.median(np.linalg.eigvalsh(scatter)[-24:])
    metric = linalg.inv(np.eye(len(scatter)) + scatter / ridge)
    cohort = parts.pool_rows(AUTHORS).dense
    gram = cohort @ metric @ cohort.T
    first, second = texts.dense[:2]
    expected = first @ metric @ second - (first + second) @ metric @ cohort.mean(axis=0)
    expected += (gram.sum() - gram.trace()) / (12 * 11)
    actual = compute_centered_product(WccnSpace(parts, AUTHORS, is_topic_free=False), texts)[0]
    assert actual == pytest.approx(expected, 1e-3)


@pytest.mark.parametrize("is_topic_free", [False, True])
def test_the_linearized_score_equals_the_score_up_to_a_constant(parts, texts, is_topic_free):
    space = WccnSpace(parts, AUTHORS, is_topic_free)
    positive, negative = space.linearize_score(space.transform(texts[[0]]))
    linear = positive.compute_products(texts) - negative.compute_products(texts)
    first, second = (compute_centered_product(space, texts[[0, row]]) for row in (1, 2))
    assert linear[:, 0, 1] - linear[:, 0, 2] == pytest.approx(first - second, rel=1e-2, abs=1e-5)
