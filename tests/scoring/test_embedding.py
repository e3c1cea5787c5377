"""Embeddings and their decomposition, against direct recomputation."""

import numpy as np
import pytest

from nonstd.corpus.batch import Batch
from nonstd.scoring import embedding
from nonstd.scoring.embedding import (
    compute_contributions,
    embed_dense,
    embed_in_parallel,
    embed_texts,
)
from nonstd.scoring.sampling import compute_word_cap
from nonstd.scoring.style_model import load_style_model


@pytest.mark.slow
def test_the_model_contains_the_current_feature_hashes():
    """Fails when a view's hashes change and the model is not retrained."""
    keys = embed_texts(["Well, I dont think so... See you later lol :)"]).sparse.keys
    views = keys >> np.uint64(56)
    is_known = np.isin(keys, load_style_model().keys)
    assert min(is_known[views == view].mean() for view in np.unique(views)) > 0.5


@pytest.mark.slow
def test_an_embedding_is_independent_of_its_batch_and_block(known, embeddings, monkeypatch):
    pair = embed_texts(known.texts[3:5])
    expected = embeddings[[3, 4]].compute_products(pair)
    assert pair.compute_products(pair) == pytest.approx(expected, abs=1e-4, rel=1e-4)
    monkeypatch.setattr(embedding, "_BLOCK_CHARACTERS", 900)
    blockwise = embed_texts(known.texts[:12])
    expected = embeddings[range(12)].compute_products(pair)
    assert blockwise.compute_products(pair) == pytest.approx(expected, abs=1e-4, rel=1e-4)
    assert embed_dense(known.texts[:12]) == pytest.approx(embeddings.dense[:12], abs=1e-4)
    assert blockwise.squared_norms[1] == pytest.approx(1, abs=1e-4)


@pytest.mark.slow
def test_parallel_blocks_pool_as_one_batch_does(known, embeddings, monkeypatch):
    monkeypatch.setattr(embedding, "_PARALLEL_BLOCK_CHARACTERS", 900)
    codes = np.arange(12) // 3
    actual = embed_in_parallel(list(known.texts[:12]), None, codes)
    expected = embeddings[range(12)].pool_rows(codes)
    assert actual.compute_products(actual) == pytest.approx(
        expected.compute_products(expected), abs=1e-4, rel=1e-4
    )


@pytest.mark.slow
def test_spacing_and_quote_style_do_not_affect_embeddings():
    pair = embed_texts(['It\'s "fine", u know.', "It’s  “fine”,\r\nu know.  "])
    assert pair.dense[0] == pytest.approx(pair.dense[1], abs=1e-5)
    assert pair.compute_products(pair)[1] == pytest.approx(1, abs=1e-5)


@pytest.mark.slow
def test_contributions_sum_to_the_product_difference(known, embeddings, cohort):
    texts, suspect = Batch(known.texts[7:10]), embeddings[range(5)].pool_rows()
    space_weights, questioned = np.array([2, 300]), embed_texts(texts)
    differences = questioned.compute_products(suspect)[..., 0]
    differences -= questioned.compute_products(cohort).mean(axis=2)
    direction = suspect.dense[0] - cohort.dense.mean(axis=0)
    differences[0] += load_style_model().population_mean @ direction
    contributions = compute_contributions(texts, suspect, cohort, space_weights)
    totals = [
        terms.to_character_weights(len(text)).sum()
        for terms, text in zip(contributions, texts, strict=True)
    ]
    assert totals == pytest.approx(space_weights @ differences, rel=1e-3)


@pytest.mark.parametrize(("budget", "expected"), [(15, 5), (70, 30), (120, 60)])
def test_the_word_cap_is_the_max_min_fair_share(budget, expected):
    assert compute_word_cap(np.array([10, 100, 50]), budget) == expected
