"""Samples under one similarity measure, and the tables, tree and projection derived from it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.preprocessing import StandardScaler, normalize

from nonstd.detection.settings import Settings
from nonstd.errors import InputError
from nonstd.features.counts import FeatureCounts
from nonstd.features.words import count_words
from nonstd.progress import track_progress
from nonstd.scoring.embedding import embed_in_parallel
from nonstd.scoring.sampling import require_at_most, select_sample_texts
from nonstd.similarity.layout import (
    BootstrapTree,
    PlanarProjection,
    compute_bootstrap_support,
    compute_classical_scaling,
    compute_cosine_distances,
    compute_leaf_order,
    compute_linkage,
)
from nonstd.similarity.measures import DEFAULT_DELTA_WORDS, DeltaStandardizer, compute_m_matrix
from nonstd.similarity.neighbours import Comparison
from nonstd.similarity.samples import SampleSet

MAX_DELTA_WORDS = 5_000
BOOTSTRAP_RESAMPLES = 100
# A table's memory, and the time to search all pairs, are quadratic in the sample count.
MAX_TABLE_SAMPLES, MAX_SEARCHED_SAMPLES = 5_000, 15_000
_ROWS_PER_BLOCK = 500
# Centring n samples on their own mean forces their mean cosine to about -1 / (n - 1), so two always
# have distance 2. Delta has no other mean to use; the style model has its population's.
_MIN_DELTA_SAMPLES, _MIN_CENTRED_STYLE_SAMPLES = 3, 5
_MAX_STYLE_SAMPLES, _MAX_STYLE_SAMPLE_WORDS, _MAX_SPARSE_STYLE_FEATURES = 5_000, 20_000, 6_000
_STYLE_FREQUENCY_WORDS = 300
# Rare features correlate with an axis by chance, so only the most widespread are candidates.
_MAX_AXIS_CANDIDATES, _FEATURES_PER_DIRECTION, _MIN_AXIS_CORRELATION = 300, 4, 0.2

# (rows_a, rows_b, feature_weights) -> similarities, shape (len(rows_a), len(rows_b)).
# A feature's weight is its multiplicity in a bootstrap resample.
type SimilarityKernel = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class MeasureDescription:
    """How a measure is labelled on the page and in the command's output."""

    title: str
    value_label: str  # the quantity in a heatmap cell
    closeness_clause: str  # completes "Two authors are close when they..."
    is_distance: bool = True


MEASURES = {
    "m": MeasureDescription("M", "M", "use the same non-standard words", is_distance=False),
    "style": MeasureDescription("Style model", "Distance", "have the same habits, standard or not"),
    "delta": MeasureDescription("Cosine Delta", "Delta", "use the commonest words at like rates"),
}


@dataclass(frozen=True)
class SimilaritySpace:
    """The result of `build_similarity_space`. `rows` are indices into `names`; None means all."""

    names: pd.Index
    word_counts: np.ndarray
    kernel: SimilarityKernel
    feature_count: int  # the length of the kernel's feature weights
    frequencies: FeatureCounts  # of the named features, in percent of each sample's words
    unavailable_reason: str | None = None  # set if there are frequencies but no similarities

    def compute_similarities(self, rows: np.ndarray | None = None) -> pd.DataFrame:
        """Return the kernel for all pairs, as a square table labelled with the samples' names."""
        rows = self._resolve_rows(rows)
        if self.unavailable_reason:
            raise InputError(self.unavailable_reason)
        require_table_size(len(rows))
        values = self.kernel(rows, rows, np.ones(self.feature_count))
        return pd.DataFrame(values, self.names[rows], self.names[rows])

    def compute_distances(self, rows: np.ndarray | None = None) -> pd.DataFrame:
        """Return the cosine distances of all pairs, from 0 to 2."""
        table = self.compute_similarities(rows)
        return pd.DataFrame(compute_cosine_distances(table.to_numpy()), table.index, table.columns)

    def get_frequency_table(self, rows: np.ndarray | None = None) -> pd.DataFrame:
        rows = self._resolve_rows(rows)
        values = self.frequencies.matrix[rows].toarray()
        return pd.DataFrame(values, self.names[rows], self.frequencies.keys)

    def compute_agreements(self, a: str, b: str) -> pd.DataFrame:
        """Rank the named features by the product of two samples' normalized z-scores.

        The columns are `word`, the frequencies `a` and `b`, and the product `weight`. Under Cosine
        Delta, `weight` is the word's exact contribution to the cosine.
        """
        matrix = self.frequencies.matrix
        scaler = StandardScaler(with_mean=False).fit(matrix)
        rates = matrix[self.names.get_indexer(pd.Index([a, b]))].toarray()
        weights = normalize((rates - scaler.mean_) / scaler.scale_).prod(axis=0)
        columns = {"word": self.frequencies.keys, "a": rates[0], "b": rates[1], "weight": weights}
        terms = pd.DataFrame(columns).sort_values(["weight", "word"], ascending=[False, True])
        return terms.reset_index(drop=True)

    def find_nearest(
        self, query_name: str, max_count: int, required_rows: np.ndarray | None = None
    ) -> np.ndarray:
        """Return `max_count` sorted rows: the query's, `required_rows`, then the most similar."""
        query_row, all_rows = self.names.get_loc(query_name), self._resolve_rows(None)
        similarities = self.kernel(np.array([query_row]), all_rows, np.ones(self.feature_count))[0]
        priorities = np.isin(all_rows, [] if required_rows is None else required_rows).astype(int)
        priorities[query_row] = 2
        return np.sort(np.lexsort([-similarities, -priorities])[:max_count])

    def find_closest_pair(self) -> tuple[str, str]:
        """Return the two samples with the highest similarity, searching in blocks of rows."""
        best_value, best_pair, rows = -np.inf, (0, 1), self._resolve_rows(None)
        starts = range(0, len(rows) - 1, _ROWS_PER_BLOCK)
        for start in track_progress(starts, "Comparing every pair", len(starts)):
            block = rows[start : start + _ROWS_PER_BLOCK]
            values = self.kernel(block, rows[start:], np.ones(self.feature_count))
            values[np.tril_indices(len(block))] = -np.inf
            row, column = np.unravel_index(values.argmax(), values.shape)
            if values[row, column] > best_value:
                best_value, best_pair = values[row, column], (start + int(row), start + int(column))
        return self.names[best_pair[0]], self.names[best_pair[1]]

    def order_rows(self, rows: np.ndarray) -> np.ndarray:
        """Return `rows` in dendrogram order, in which similar samples are adjacent."""
        return rows[compute_leaf_order(self.compute_distances(rows).to_numpy())]

    def build_tree(
        self, rows: np.ndarray | None = None, resample_count: int = BOOTSTRAP_RESAMPLES
    ) -> BootstrapTree:
        """Cluster by average linkage, and estimate support by bootstrapping the features."""
        rows, rng, size = self._resolve_rows(rows), np.random.default_rng(0), self.feature_count
        linkage = compute_linkage(self.compute_distances(rows).to_numpy())
        resampled_weights = (
            np.bincount(rng.integers(size, size=size), minlength=size)
            for _ in track_progress(
                range(resample_count), "Resampling the features", resample_count
            )
        )
        resampled_distances = (
            compute_cosine_distances(self.kernel(rows, rows, weights))
            for weights in resampled_weights
        )
        support = compute_bootstrap_support(linkage, resampled_distances)
        return BootstrapTree(self.names[rows], linkage, support)

    def project(self, rows: np.ndarray | None = None) -> PlanarProjection:
        """Project the samples to two dimensions by classical multidimensional scaling.

        Only the largest connected component of non-empty samples is projected. A sample with zero
        similarity to all of them is equidistant from each, and could land on any of their points.
        """
        rows = self._resolve_rows(rows)
        similarities = self.compute_similarities(rows).to_numpy()
        has_words = self.word_counts[rows] > 0
        adjacency = (similarities != 0) & has_words & has_words[:, None]
        _, components = connected_components(adjacency, directed=False)
        is_included = components == np.bincount(components).argmax()
        if is_included.sum() < 2:
            raise InputError("No two of these have anything in common, so none can be placed.")
        excluded_names, rows = self.names[rows[~is_included]].tolist(), rows[is_included]
        distances = compute_cosine_distances(similarities[np.ix_(is_included, is_included)])
        points, explained_variance_ratio = compute_classical_scaling(distances)
        return PlanarProjection(
            pd.DataFrame(points, self.names[rows], ["x", "y"]),
            explained_variance_ratio,
            _find_correlated_features(points, self.frequencies[rows]),
            excluded_names,
        )

    def _resolve_rows(self, rows: np.ndarray | None) -> np.ndarray:
        return np.arange(len(self.names)) if rows is None else np.asarray(rows)


def build_similarity_space(
    samples: SampleSet,
    measure: str = "m",
    *,
    vocabulary_size: int = DEFAULT_DELTA_WORDS,
    balanced: bool = False,
    settings: Settings | None = None,
) -> SimilaritySpace:
    """Prepare two or more `samples` for comparison by `measure`, a key of `MEASURES`.

    `vocabulary_size` is the number of most frequent words for Cosine Delta, which are standardized
    over these samples. `balanced` selects the form of M.
    """
    if measure not in MEASURES:
        raise InputError(f"measure {measure!r} is unknown; expected one of {', '.join(MEASURES)}.")
    if not 1 <= vocabulary_size <= MAX_DELTA_WORDS:
        raise InputError(
            f"Cosine Delta takes from 1 to {MAX_DELTA_WORDS:,} words, not {vocabulary_size:,}."
        )
    if len(samples) < 2:
        raise InputError(
            "There is nothing to compare: it takes two authors, or two texts without an author."
        )
    if measure == "delta":
        return _build_delta_space(samples, vocabulary_size)
    if measure == "style":
        return _build_style_space(samples, settings)
    return _build_m_space(samples, balanced, settings)


def require_table_size(sample_count: int) -> None:
    if sample_count > MAX_TABLE_SAMPLES:
        raise InputError(
            f"A table of every pair takes at most {MAX_TABLE_SAMPLES:,} authors or texts, and "
            f"there are {sample_count:,}. Give fewer, or open them on the dashboard's Similarity "
            "page, which finds the closest ones."
        )


def _build_m_space(
    samples: SampleSet, balanced: bool, settings: Settings | None
) -> SimilaritySpace:
    marks = Comparison.from_samples(samples, settings).counts.select_frequent_keys()

    def compute_kernel(rows_a: np.ndarray, rows_b: np.ndarray, weights: np.ndarray) -> np.ndarray:
        columns = np.repeat(np.arange(len(weights)), weights.astype(int))
        counts_a, counts_b = (
            FeatureCounts(marks.matrix[rows][:, columns], columns) for rows in (rows_a, rows_b)
        )
        return compute_m_matrix(counts_a, counts_b, balanced)

    frequent = np.argsort(-marks.matrix.sum(axis=0), kind="stable")[:MAX_DELTA_WORDS]
    word_counts = samples.count_words(settings)
    percentages = sparse.diags_array(100 / np.maximum(word_counts, 1)) @ marks.matrix[:, frequent]
    frequencies = FeatureCounts(percentages, marks.keys[frequent])
    return SimilaritySpace(samples.names, word_counts, compute_kernel, len(marks.keys), frequencies)


def _build_delta_space(samples: SampleSet, vocabulary_size: int) -> SimilaritySpace:
    counts = samples.count_features(count_words)
    standardizer = DeltaStandardizer(counts, vocabulary_size)
    rates = standardizer.compute_frequencies(counts)

    def compute_kernel(rows_a: np.ndarray, rows_b: np.ndarray, weights: np.ndarray) -> np.ndarray:
        weighted = standardizer.standardize(rates[rows_a].toarray()) * weights
        # In blocks, since z-scores are dense and `rows_b` may be every text of a large corpus.
        blocks = np.array_split(rows_b, len(rows_b) // 2_000 + 1)
        return np.hstack(
            [weighted @ standardizer.standardize(rates[block].toarray()).T for block in blocks]
        )

    unavailable_reason = None
    distinct_count = _count_distinct_rows(rates)
    if len(samples) <= _MIN_DELTA_SAMPLES and distinct_count < _MIN_DELTA_SAMPLES:
        unavailable_reason = (
            "Cosine Delta measures each word's rate against the average of the samples, which "
            f"takes at least {_MIN_DELTA_SAMPLES} different ones, not {distinct_count}. Add "
            "authors, compare single texts, or choose the style model."
        )
    return SimilaritySpace(
        samples.names,
        counts.matrix.sum(axis=1),
        compute_kernel,
        len(standardizer.vocabulary),
        FeatureCounts(100 * rates, standardizer.vocabulary),
        unavailable_reason,
    )


def _build_style_space(samples: SampleSet, settings: Settings | None) -> SimilaritySpace:
    """Use the mean of the cosines of the dense and sparse embeddings, centred on the samples.

    With too few samples, only the dense embedding is used, which is centred on the population.
    The kernel keeps feature vectors instead of a Gram matrix so that features can be resampled.
    Style features have no names, so `frequencies` holds the most frequent words.
    """
    remedy = "Compare their authors, or choose another measure."
    require_at_most(
        len(samples), _MAX_STYLE_SAMPLES, "texts for the style model to compare", remedy
    )
    texts, sample_codes = select_sample_texts(
        samples.frame["text"].tolist(),
        samples.codes,
        _MAX_STYLE_SAMPLE_WORDS,
        _MAX_STYLE_SAMPLE_WORDS,
    )
    embeddings = embed_in_parallel(texts, settings, sample_codes)
    if _count_distinct_rows(embeddings.dense) < _MIN_CENTRED_STYLE_SAMPLES:
        vectors = normalize(embeddings.dense)
    else:
        # Rarer features mostly reflect topic, and would make resampling slow.
        ranking = np.argsort(-embeddings.sparse.document_frequency, kind="stable")
        sparse_part = embeddings.sparse.by_key[ranking[:_MAX_SPARSE_STYLE_FEATURES]].T.toarray()
        # Normalized before centring, since otherwise text length would dominate the differences.
        parts = [normalize(part) for part in (embeddings.dense, sparse_part) if part.size]
        vectors = np.hstack([normalize(part - part.mean(axis=0)) for part in parts]) / np.sqrt(2)

    def compute_kernel(rows_a: np.ndarray, rows_b: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return (vectors[rows_a] * weights) @ vectors[rows_b].T

    frequencies = _build_delta_space(samples, _STYLE_FREQUENCY_WORDS).frequencies
    return SimilaritySpace(
        samples.names, embeddings.word_counts, compute_kernel, vectors.shape[1], frequencies
    )


def _count_distinct_rows(matrix: np.ndarray | sparse.csr_array) -> int:
    """Count distinct values of a random projection, which almost surely separates unequal rows."""
    projected = matrix @ np.random.default_rng(0).random(matrix.shape[1])
    return len(np.unique(projected.round(9)))


def _find_correlated_features(
    points: np.ndarray, frequencies: FeatureCounts
) -> dict[str, list[str]]:
    """Return the features with the highest Pearson correlation with each of the four directions."""
    sample_counts = frequencies.document_frequency
    candidate_count = min(_MAX_AXIS_CANDIDATES, (sample_counts > 0).sum())
    columns = np.argsort(-sample_counts, kind="stable")[:candidate_count]
    features: dict[str, list[str]] = {"left": [], "right": [], "down": [], "up": []}
    if len(columns):
        rates = frequencies.matrix[:, columns].toarray()
        x, y = normalize(points.T.round(9)) @ normalize(rates - rates.mean(axis=0), axis=0)
        for direction, correlations in zip(features, (-x, x, -y, y), strict=True):
            strongest = np.argsort(-correlations.round(9), kind="stable")[:_FEATURES_PER_DIRECTION]
            strongest = strongest[correlations[strongest] > _MIN_AXIS_CORRELATION]
            features[direction] = frequencies.keys[columns[strongest]].tolist()
    return features
