"""Find each account's nearest accounts, and compute the calibrator's features for those pairs.

The same-author score normalizes a pair against all the other accounts. If those are of several
genres, any two accounts of one genre score high. So a pair is also compared with each side's
nearest neighbours, who share its platform, and with the similarity among each side's own texts.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nonstd.detection.arrays import map_blocks
from nonstd.features.counts import compute_column_products
from nonstd.progress import check_cancellation
from nonstd.scoring.calibration import Calibrator, SameAuthorCalibrator
from nonstd.scoring.domain_shift import estimate_domain_shift
from nonstd.scoring.embedding import StyleEmbeddings
from nonstd.scoring.normalization import CohortNormalizer, CohortProducts, NormalizedScores
from nonstd.scoring.style_model import load_style_model

# The inputs of the networks in links.json, in order.
LINK_FEATURES = (
    "log likelihood ratio",
    "dense z-score",
    "sparse z-score",
    "repertoire z-score",
    "dense z-score over neighbours",
    "sparse z-score over neighbours",
    "repertoire z-score over neighbours",
    "margin over lower nearest neighbour",
    "margin over higher nearest neighbour",
    "margin over lower neighbour mean",
    "margin over higher neighbour mean",
    "dense relative product",
    "sparse relative product",
    "repertoire cosine",
    "neighbour repertoire cosine",
    "dense corrected cosine",
    "sparse corrected cosine",
    "support",
    "account length",
    "account count",
    "text length",
    "neighbour sparse product",
)
_CANDIDATES_PER_ACCOUNT = 5
# The ranks of an account's neighbours. The nearest two may be the same author's other accounts.
_NEIGHBOUR_RANKS = slice(2, 10)
# The features are clipped at the largest values in training.
_MAX_ACCOUNT_WORDS, _MAX_ACCOUNT_COUNT, _MAX_TEXT_WORDS = 2_000, 200, 150
_MIN_UNPENALIZED_ACCOUNTS = 20
# In log odds. In an unseen genre, colleagues who write on one subject resemble one author.
_DOMAIN_SHIFT_PENALTY = 1.0


@dataclass(frozen=True)
class AccountProducts:
    """The inner products among accounts, which are their own cohort."""

    cohort: CohortProducts
    # (account_count, account_count): sparse products in which a feature's frequency hardly counts
    repertoire_products: np.ndarray

    @classmethod
    def from_embeddings(cls, accounts: StyleEmbeddings) -> AccountProducts:
        by_key = accounts.sparse.by_key
        # A mean of many texts is dominated by what recurs, mostly the topic. A root flattens it.
        values = np.sqrt(np.sqrt(by_key.data))
        weights = load_style_model().get_weights(accounts.sparse.keys)
        values *= np.repeat(weights, np.diff(by_key.indptr))
        repertoires = sparse.csr_array((values, by_key.indices, by_key.indptr), by_key.shape)
        sparse_products, repertoire_products = map_blocks(
            compute_column_products, [by_key, repertoires], "Comparing the accounts"
        )
        products = np.stack([accounts.dense @ accounts.dense.T, sparse_products])
        cohort = CohortProducts.from_embeddings(accounts, products, np.arange(len(accounts)))
        return cls(cohort, repertoire_products)

    @property
    def word_counts(self) -> np.ndarray:
        return self.cohort.word_counts

    def __getitem__(self, rows: np.ndarray) -> AccountProducts:
        cohort = self.cohort
        subset = CohortProducts(
            cohort.products[:, rows[:, None], rows],
            cohort.squared_norms[:, rows],
            cohort.self_pair_products[:, rows],
            cohort.self_pair_weights[rows],
            cohort.word_counts[rows],
            cohort.chunk_word_counts[rows],
            np.arange(len(rows)),
        )
        return AccountProducts(subset, self.repertoire_products[rows[:, None], rows])


@dataclass(frozen=True)
class CandidatePairs:
    a: np.ndarray  # account indices
    b: np.ndarray  # always greater than `a`
    features: pd.DataFrame  # one row for each pair; the columns are `LINK_FEATURES`
    account_count: int
    domain_shift: float

    def compute_log_odds(self, calibrator: Calibrator) -> np.ndarray:
        """Compute the approximate natural log odds that each pair has one author."""
        # Many accounts contain more chance matches. Among few, two that only share a register,
        # such as the only formal writers, have no neighbours that would reveal it.
        count = self.account_count
        size_factor = max(count / _MAX_ACCOUNT_COUNT, (_MIN_UNPENALIZED_ACCOUNTS / count) ** 0.7, 1)
        return calibrator.compute_log_odds(self.features, self.domain_shift) - np.log(size_factor)


def build_link_calibrator(parameters: Mapping[str, Any]) -> Calibrator:
    """Build the calibrator from the contents of `links.json`. The threshold is in log odds."""
    return Calibrator(
        parameters["networks"],
        LINK_FEATURES,
        parameters.get("threshold", 0.0),
        shift_penalty_bounds=(_DOMAIN_SHIFT_PENALTY, _DOMAIN_SHIFT_PENALTY),
    )


def find_candidate_pairs(accounts: AccountProducts) -> CandidatePairs:
    """Pair each of four or more accounts with its nearest ones, and describe the pairs."""
    cohort, repertoire_products = accounts.cohort, accounts.repertoire_products[None]
    count, products = len(cohort.word_counts), cohort.products
    repertoire_norms = repertoire_products.diagonal(0, 1, 2)
    repertoire_cohort = replace(
        cohort,
        products=repertoire_products,
        squared_norms=repertoire_norms,
        self_pair_products=repertoire_norms,
    )
    repertoire_scores = _normalize_within_cohort(repertoire_cohort).z_scores
    normalized = _normalize_within_cohort(cohort)
    check_cancellation()
    pair_scores = SameAuthorCalibrator.load().score_pairs(normalized)
    z_scores = np.concatenate([normalized.z_scores, repertoire_scores])
    totals = pair_scores.values + repertoire_scores[0]
    np.fill_diagonal(totals, -np.inf)
    ranking = np.argsort(-totals, axis=1, kind="stable")[:, : min(count - 1, _NEIGHBOUR_RANKS.stop)]
    candidates, neighbours = ranking[:, :_CANDIDATES_PER_ACCOUNT], ranking[:, _NEIGHBOUR_RANKS]
    rows = np.repeat(np.arange(count), candidates.shape[1])
    a, b = np.unique(np.sort([rows, candidates.ravel()], axis=0), axis=1)

    def sort_sides(values: np.ndarray) -> np.ndarray:
        return np.sort([values[a], values[b]], axis=0)

    def average_sides(values: np.ndarray) -> np.ndarray:
        return (values[..., a] + values[..., b]) / 2

    def average_neighbours(matrices: np.ndarray) -> np.ndarray:
        return average_sides(np.take_along_axis(matrices, neighbours[None], axis=2).mean(axis=2))

    neighbour_totals = np.take_along_axis(totals, neighbours, axis=1)
    support = 1 - cohort.self_pair_weights
    within = (cohort.squared_norms - cohort.self_pair_products) / np.maximum(support, 1e-6)
    within = np.where(support > 1e-3, within, cohort.squared_norms)
    within = within.clip(min=cohort.squared_norms / 10)
    # The pair's product on a scale from that with its neighbours (0) to that within an account (1).
    low, high = average_neighbours(products), average_sides(within)
    relative_products = (products[:, a, b] - low) / np.maximum(high - low, high / 10 + 1e-9)
    # In an unseen genre all texts are similar, so the median cosine is subtracted.
    norms, is_off_diagonal = np.sqrt(within + 1e-9), ~np.eye(count, dtype=bool)
    cosines = products / norms[:, :, None] / norms[:, None, :]
    medians = np.median(cosines[:, is_off_diagonal], axis=1).clip(0, 0.9)[:, None]
    corrected_cosines = (cosines[:, a, b] - medians) / (1 - medians)
    norm_products = np.sqrt(np.outer(repertoire_norms, repertoire_norms) + 1e-9)
    repertoire_cosines = repertoire_products / norm_products

    columns = [
        np.arcsinh(pair_scores[a, b].compute_log_ratios()),
        *np.arcsinh(z_scores[:, a, b]),
        *np.arcsinh(z_scores[:, a, b] - average_neighbours(z_scores)),
        *np.arcsinh(totals[a, b] - sort_sides(neighbour_totals[:, 0])),
        *np.arcsinh(totals[a, b] - sort_sides(neighbour_totals.mean(axis=1))),
        *relative_products.clip(-1, 1.5),
        *np.log(repertoire_cosines[:, a, b].clip(min=1e-3)),
        *np.log(average_neighbours(repertoire_cosines).clip(min=1e-3)),
        *corrected_cosines.clip(-1, 1.5),
        # Only means: training splits accounts into halves, so equal sizes must not be evidence.
        average_sides(support),
        average_sides(np.log(np.minimum(cohort.word_counts, _MAX_ACCOUNT_WORDS))),
        np.full(len(a), np.log(min(count, _MAX_ACCOUNT_COUNT))),
        # The last two identify the genre.
        average_sides(np.log(np.clip(cohort.chunk_word_counts, 1, _MAX_TEXT_WORDS))),
        np.log(low[1].clip(min=1e-3)),
    ]
    features = pd.DataFrame(np.transpose(columns), columns=list(LINK_FEATURES))
    # Domain shift is defined on single texts, and a mean of many texts has a far smaller norm.
    text_norms = cohort.self_pair_products[0] / np.maximum(cohort.self_pair_weights, 1e-9)
    shift = estimate_domain_shift(products[0][is_off_diagonal] / (text_norms.mean() + 1e-9))
    return CandidatePairs(a, b, features, count, shift)


def _normalize_within_cohort(cohort: CohortProducts) -> NormalizedScores:
    return CohortNormalizer(cohort).normalize_products(cohort.products, cohort, cohort)
