"""Within-class covariance normalization (Hatch, Kajarekar and Stolcke, 2006), in kernel form.

Directions in which one author's texts vary, as with the topic, the task or the mood, say little
about authorship. They are estimated from the reference authors, and shrunk before normalization.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from nonstd.features.counts import FeatureCounts, find_keys
from nonstd.scoring.embedding import StyleEmbeddings, build_pooling_matrix
from nonstd.scoring.normalization import CohortNormalizer, CohortProducts, NormalizedScores
from nonstd.scoring.style_model import STYLE_VIEWS, get_view_indices

# Fitting on an author's own variation would bias their trials, so authors are cross-validated.
# Author n is in the fold n % AUTHOR_FOLD_COUNT.
AUTHOR_FOLD_COUNT = 5
# In units of the median within-author variance. A direction with that much is about halved.
_RIDGE = 0.7
# A feature that every reference author uses counts 1 / (1 + this) as much in an inner product.
_COMMON_FEATURE_PENALTY = 4
_TOPIC_FREE_VIEWS = ("shapes", "frames", "sentences", "marks", "categories")


@dataclass(frozen=True)
class TransformedSamples:
    """Samples with the feature weights of one `WccnSpace`."""

    embeddings: StyleEmbeddings
    part_products: np.ndarray  # with the reference's parts, (2, sample_count, part_count)
    squared_norms: np.ndarray  # (2, sample_count)
    authors: np.ndarray  # each sample's index among the reference authors, or -1


class WccnSpace:
    """The metric and the cohort that some reference authors define.

    Parameters
    ----------
    parts
        The reference texts, pooled into a few samples for each author.
    authors
        The code of each part's author.
    is_topic_free
        Whether the sparse space keeps only the views that omit content words.
    """

    def __init__(self, parts: StyleEmbeddings, authors: np.ndarray, is_topic_free: bool) -> None:
        self.is_topic_free, self._authors = is_topic_free, authors
        features = parts.pool_rows(authors).sparse.drop_unused_keys()
        # A trial's two authors are among a feature's users and a case's are not: discount two.
        user_fractions = np.maximum(features.document_frequency - 2, 0) / len(features)
        self._keys = features.keys
        self._weights = (1 + _COMMON_FEATURE_PENALTY * user_fractions) ** -0.5
        self._parts = self._reweight_features(parts)
        self._gram = self._parts.compute_products(self._parts).astype(float)
        author_count = authors.max() + 1
        self._pooling = build_pooling_matrix(authors, parts.word_counts, author_count).toarray()
        part_products = self._pooling @ self._gram
        self._cohort = TransformedSamples(
            self._parts.pool_rows(authors),
            part_products,
            (part_products * self._pooling).sum(axis=2),
            np.arange(author_count),
        )
        self._bases: dict[int | None, np.ndarray] = {}

    def transform(
        self, samples: StyleEmbeddings, authors: np.ndarray | None = None
    ) -> TransformedSamples:
        weighted = self._reweight_features(samples)
        authors = np.full(len(samples), -1) if authors is None else authors
        products = weighted.compute_products(self._parts)
        return TransformedSamples(weighted, products, weighted.squared_norms, authors)

    def normalize_products(
        self,
        products: np.ndarray,
        first: TransformedSamples,
        second: TransformedSamples,
        held_out_fold: int | None = None,
    ) -> NormalizedScores:
        """Shrink the plain `products` of `first` with `second`, and normalize them.

        The authors in `held_out_fold` do not contribute to the shrunk directions.
        """
        basis = self._get_basis(held_out_fold)
        first_nuisance, second_nuisance, cohort_nuisance = (
            samples.part_products @ basis for samples in (first, second, self._cohort)
        )

        def subtract_nuisance(samples: TransformedSamples, nuisance: np.ndarray) -> CohortProducts:
            embeddings = samples.embeddings
            squared_norms = samples.squared_norms - np.square(nuisance).sum(axis=2)
            return CohortProducts(
                samples.part_products @ self._pooling.T - nuisance @ cohort_nuisance.mT,
                squared_norms,
                embeddings.self_pair_products.T
                * _divide_norms(squared_norms, samples.squared_norms),
                embeddings.self_pair_weights,
                embeddings.word_counts,
                embeddings.chunk_word_counts,
                samples.authors,
            )

        normalizer = CohortNormalizer(subtract_nuisance(self._cohort, cohort_nuisance))
        return normalizer.normalize_products(
            products - first_nuisance @ second_nuisance.mT,
            subtract_nuisance(first, first_nuisance),
            subtract_nuisance(second, second_nuisance),
        )

    def linearize_score(self, known: TransformedSamples) -> tuple[StyleEmbeddings, StyleEmbeddings]:
        """Return (positive, negative) for one known sample.

        Up to a constant, a text's centered product is its plain product with their difference.
        """
        basis = self._get_basis(None)
        offsets = known.part_products - self._cohort.part_products.mean(axis=1, keepdims=True)
        dense_weights, sparse_weights = self._pooling.mean(axis=0) + offsets @ basis @ basis.mT
        features = self._parts.sparse
        row = FeatureCounts(sparse.csr_array(sparse_weights @ features.matrix), features.keys)
        negative = replace(known.embeddings, dense=dense_weights @ self._parts.dense, sparse=row)
        # The text's own features will be unweighted, so the weights are applied twice here.
        return self._reweight_features(known.embeddings), self._reweight_features(negative)

    def _reweight_features(self, samples: StyleEmbeddings) -> StyleEmbeddings:
        features = samples.sparse.drop_unused_keys()
        if self.is_topic_free:
            is_kept_view = np.isin(STYLE_VIEWS, _TOPIC_FREE_VIEWS)
            columns = np.flatnonzero(is_kept_view[get_view_indices(features.keys)])
            features = FeatureCounts(features.matrix[:, columns], features.keys[columns])
        columns, reference_columns = find_keys(features.keys, self._keys)
        weights = np.ones(len(features.keys), np.float32)
        weights[columns] = self._weights[reference_columns]
        matrix = features.matrix @ sparse.diags_array(weights, format="csc")
        weighted = replace(samples, sparse=FeatureCounts(matrix, features.keys))
        ratios = _divide_norms(weighted.squared_norms, samples.squared_norms)
        return replace(weighted, self_pair_products=samples.self_pair_products * ratios.T)

    def _get_basis(self, held_out_fold: int | None) -> np.ndarray:
        """Return the map from part products to nuisance coordinates, (2, part_count, rank)."""
        if held_out_fold not in self._bases:
            is_same_author = self._authors[:, None] == self._authors
            part_counts = is_same_author.sum(axis=1)
            is_used = (part_counts > 1) & (self._authors % AUTHOR_FOLD_COUNT != held_out_fold)
            residuals = (np.eye(len(is_used)) - is_same_author / part_counts)[is_used]
            variances, axes = np.linalg.eigh(residuals @ self._gram @ residuals.T)
            variances = variances.clip(0)
            medians = [
                [np.median(values[values >= values.max() / 1e4]) if len(values) else 0]
                for values in variances
            ]
            scales = np.sqrt(variances + _RIDGE * np.array(medians) + 1e-9)
            self._bases[held_out_fold] = residuals.T @ axes / scales[:, None, :]
        return self._bases[held_out_fold]


def _divide_norms(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    return numerators / np.maximum(denominators, 1e-12)
