"""Stage 1: embed texts in the style model's dense and sparse spaces, and pool them into samples.

A *sample* is the weighted mean of some texts by one author. Throughout `nonstd.scoring`, an array
with a leading axis of length 2 holds the dense space first and the sparse space second.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from nonstd.corpus.batch import Batch
from nonstd.detection.arrays import map_blocks, split_into_blocks
from nonstd.detection.settings import Settings
from nonstd.features.counts import FeatureCounts, compute_inner_products, find_keys
from nonstd.features.views import SpanContributions, count_views, distribute_terms_to_spans
from nonstd.features.words import count_total_words
from nonstd.progress import track_progress
from nonstd.scoring.style_model import (
    STYLE_VIEWS,
    load_style_model,
    stack_views,
    weight_and_normalize,
)

# Beyond this length a text's main noise is its topic, which more words do not average out.
SATURATION_WORDS = 400
# The first bounds the memory for counting; the second is the size of one parallel job.
_BLOCK_CHARACTERS, _PARALLEL_BLOCK_CHARACTERS = 3_000_000, 500_000
_ACTIVITY = "Measuring style"


@dataclass(frozen=True)
class StyleEmbeddings:
    """One row for each text or sample.

    Attributes
    ----------
    dense : ndarray of shape (row_count, dimension_count)
        The projection, minus the population mean.
    sparse : FeatureCounts
        The weighted features. A single text's row has unit norm.
    word_counts : ndarray of shape (row_count,)
    chunk_word_counts : ndarray of shape (row_count,)
        The weighted mean length of the texts or chunks that were embedded.
    self_pair_weights : ndarray of shape (row_count,)
        The sum of the squared pooling weights: the fraction of a row's squared norm that pairs a
        text with itself. It is 1 for a single text.
    self_pair_products : ndarray of shape (row_count, 2)
        What those pairs add to the squared norm. The remainder measures the similarity between
        the sample's separate texts.
    """

    dense: np.ndarray
    sparse: FeatureCounts
    word_counts: np.ndarray
    chunk_word_counts: np.ndarray
    self_pair_weights: np.ndarray
    self_pair_products: np.ndarray

    def __len__(self) -> int:
        return len(self.word_counts)

    def __getitem__(self, rows: ArrayLike) -> StyleEmbeddings:
        indices = np.asarray(rows)
        return StyleEmbeddings(*(getattr(self, field.name)[indices] for field in fields(self)))

    @classmethod
    def concatenate(cls, parts: Sequence[StyleEmbeddings]) -> StyleEmbeddings:
        """Stack the rows of `parts`, which may have been embedded separately."""
        columns = {name: [vars(part)[name] for part in parts] for name in vars(parts[0])}
        features = _vstack_counts(columns.pop("sparse"))
        return cls(
            sparse=features, **{name: np.concatenate(arrays) for name, arrays in columns.items()}
        )

    @property
    def squared_norms(self) -> np.ndarray:
        """Each row's inner product with itself, shape (2, row_count)."""
        return _compute_squared_norms(self.dense, self.sparse)

    def pool_rows(self, sample_codes: ArrayLike | None = None) -> StyleEmbeddings:
        """Average the rows that have the same code (0, 1, ...), or by default all the rows."""
        codes = np.zeros(len(self), int) if sample_codes is None else np.asarray(sample_codes)
        pooling = build_pooling_matrix(codes, self.word_counts, int(codes.max(initial=0)) + 1)
        return StyleEmbeddings(
            pooling @ self.dense,
            FeatureCounts(pooling @ self.sparse.matrix, self.sparse.keys),
            np.bincount(codes, self.word_counts, pooling.shape[0]).astype(int),
            pooling @ self.chunk_word_counts,
            pooling.power(2) @ self.self_pair_weights,
            pooling.power(2) @ self.self_pair_products,
        )

    def as_single_texts(self) -> StyleEmbeddings:
        """Treat each sample as one text: similarity among a text's chunks may be only its topic."""
        return replace(
            self, self_pair_weights=np.ones(len(self)), self_pair_products=self.squared_norms.T
        )

    def compute_products(self, other: StyleEmbeddings) -> np.ndarray:
        """Compute the inner products with `other`, shape (2, len(self), len(other))."""
        dense_products = self.dense @ other.dense.T
        return np.stack([dense_products, compute_inner_products(self.sparse, other.sparse)])


def embed_texts(texts: Iterable[str], settings: Settings | None = None) -> StyleEmbeddings:
    """Embed each text in both spaces. A `Batch` caches the result.

    Examples
    --------
    >>> embeddings = embed_texts(["see u there lol", "I shall see you there."])
    >>> embeddings.compute_products(embeddings).shape
    (2, 2, 2)
    """
    return Batch.of(texts).measure(_embed_batch, settings or Settings())


def embed_dense(texts: Iterable[str], settings: Settings | None = None) -> np.ndarray:
    """Compute only `embed_texts(texts).dense`, without holding every text's features in memory."""
    return Batch.of(texts).measure(_embed_batch_dense, settings or Settings())


def embed_in_parallel(
    texts: Sequence[str], settings: Settings | None = None, sample_codes: np.ndarray | None = None
) -> StyleEmbeddings:
    """Compute `embed_texts(texts).pool_rows(sample_codes)` in blocks, on the joblib backend.

    `sample_codes` must ascend from 0 without gaps. By default each text is its own sample.
    """
    codes = np.arange(len(texts)) if sample_codes is None else sample_codes
    sample_sizes = np.bincount(codes, _count_characters(texts))
    spans = (
        np.searchsorted(codes, [samples.start, samples.stop])
        for samples in split_into_blocks(sample_sizes, _PARALLEL_BLOCK_CHARACTERS)
    )
    blocks = [(texts[start:end], codes[start:end] - codes[start]) for start, end in spans]
    parts = map_blocks(_embed_and_pool, blocks, _ACTIVITY, settings)
    return StyleEmbeddings.concatenate(list(parts))


def embed_dense_in_parallel(
    texts: Sequence[str], settings: Settings | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Compute `embed_dense(texts)` and each text's word count in blocks, on the joblib backend."""
    spans = split_into_blocks(_count_characters(texts), _PARALLEL_BLOCK_CHARACTERS)
    parts = map_blocks(_embed_and_count, [texts[span] for span in spans], _ACTIVITY, settings)
    dense, word_counts = zip(*parts, strict=True)
    return np.concatenate(dense), np.concatenate(word_counts)


def project_views(views: Mapping[str, FeatureCounts]) -> np.ndarray:
    """Compute the dense embeddings of texts whose views are already counted."""
    return _project_counts(stack_views(views))


def select_projected_features(
    counts: FeatureCounts,
) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
    """Select the columns of stacked `counts` that the projection uses.

    Returns their indices, their weighted values of shape (text_count, selected_count), and the
    projection's rows of shape (selected_count, dimension_count).
    """
    model = load_style_model()
    columns, model_indices = find_keys(counts.keys, model.projected_keys)
    values = weight_and_normalize(counts.by_key[columns].T, model.scales[model_indices])
    return columns, values, model.get_projection_rows(model_indices)


def build_pooling_matrix(
    sample_codes: np.ndarray, word_counts: np.ndarray, sample_count: int
) -> sparse.csr_array:
    """Build the (sample_count, text_count) matrix that averages each sample's texts.

    A text's weight is the square root of its word count, up to `SATURATION_WORDS`.
    """
    weights = np.sqrt(np.clip(word_counts, 1, SATURATION_WORDS))
    weights /= np.bincount(sample_codes, weights)[sample_codes]
    text_count = len(sample_codes)
    indices = (sample_codes.astype(np.int32), np.arange(text_count, dtype=np.int32))
    return sparse.csr_array((weights.astype(np.float32), indices), (sample_count, text_count))


def compute_contributions(
    texts: Iterable[str],
    positive: StyleEmbeddings,
    negative: StyleEmbeddings,
    space_weights: ArrayLike,
    settings: Settings | None = None,
) -> list[SpanContributions]:
    """Decompose each text's inner product with mean(`positive`) - mean(`negative`) into spans.

    `space_weights` multiplies the dense and the sparse product; the reciprocals of
    `NormalizedScores.units` give z-scores. Both spaces are linear in the features, so a text's
    contributions sum exactly to the weighted product, apart from the population mean's term.
    """
    batch = Batch(texts)
    views = count_views(batch, settings).views
    counts = stack_views(views)
    dense_weight, sparse_weight = np.ravel(space_weights)

    positive_mean, negative_mean = (
        _compute_column_means(samples.sparse, counts.keys) for samples in (positive, negative)
    )
    sparse_direction = sparse_weight * (positive_mean - negative_mean)
    terms = _scale_entries(_weight_features(counts).matrix, sparse_direction)
    columns, values, projection = select_projected_features(counts)
    dense_direction = projection @ (positive.dense.mean(axis=0) - negative.dense.mean(axis=0))
    is_projected = np.isin(np.arange(len(counts.keys)), columns)
    terms[np.repeat(is_projected, counts.document_frequency)] += _scale_entries(
        values, dense_weight * dense_direction
    )
    view_ends = np.cumsum([views[view].matrix.nnz for view in STYLE_VIEWS])
    terms_by_view = dict(zip(STYLE_VIEWS, np.split(terms, view_ends[:-1]), strict=True))
    return list(distribute_terms_to_spans(batch, settings, views, terms_by_view))


def _embed_batch(batch: Batch, settings: Settings) -> StyleEmbeddings:
    dense_blocks, sparse_blocks = [], []
    for counts in _count_blocks(batch, settings):
        dense_blocks.append(_project_counts(counts))
        sparse_blocks.append(_weight_features(counts))
    dense, features = np.vstack(dense_blocks), _vstack_counts(sparse_blocks)
    word_counts = count_total_words(batch, settings)
    squared_norms = _compute_squared_norms(dense, features)
    return StyleEmbeddings(
        dense, features, word_counts, word_counts * 1.0, np.ones(len(batch)), squared_norms.T
    )


def _embed_batch_dense(batch: Batch, settings: Settings) -> np.ndarray:
    return np.vstack([_project_counts(counts) for counts in _count_blocks(batch, settings)])


def _embed_and_pool(
    block: tuple[Sequence[str], np.ndarray], settings: Settings | None
) -> StyleEmbeddings:
    texts, sample_codes = block
    return embed_texts(texts, settings).pool_rows(sample_codes)


def _embed_and_count(
    texts: Sequence[str], settings: Settings | None
) -> tuple[np.ndarray, np.ndarray]:
    batch = Batch.of(texts)
    return embed_dense(batch, settings), count_total_words(batch, settings)


def _count_blocks(batch: Batch, settings: Settings) -> Iterator[FeatureCounts]:
    spans = split_into_blocks(_count_characters(batch), _BLOCK_CHARACTERS)
    for span in track_progress(spans, _ACTIVITY, len(spans)):
        block = batch if len(spans) == 1 else batch.take(np.arange(len(batch))[span])
        yield stack_views(count_views(block, settings).views)


def _count_characters(texts: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(len, texts), int, len(texts))


def _project_counts(counts: FeatureCounts) -> np.ndarray:
    _, values, projection = select_projected_features(counts)
    # A text without features carries no information, so it gets the zero vector.
    offsets = load_style_model().population_mean * (np.diff(values.indptr) > 0)[:, None]
    # In CSC order the large projection is read once and sequentially: several times faster.
    return values.tocsc() @ projection - offsets


def _weight_features(counts: FeatureCounts) -> FeatureCounts:
    """Compute the sparse embeddings from presence only, since repetition reflects the topic."""
    weights = load_style_model().get_weights(counts.keys)
    return FeatureCounts(weight_and_normalize(counts.matrix.sign(), weights), counts.keys)


def _compute_squared_norms(dense: np.ndarray, features: FeatureCounts) -> np.ndarray:
    return np.stack([np.square(dense).sum(axis=1), features.matrix.power(2).sum(axis=1)])


def _compute_column_means(features: FeatureCounts, keys: np.ndarray) -> np.ndarray:
    """Return the mean value of each of `keys` in `features`, and 0 for an absent key."""
    key_indices, columns = find_keys(keys, features.keys)
    return np.bincount(key_indices, features.matrix.mean(axis=0)[columns], len(keys))


def _scale_entries(values: sparse.csr_array | sparse.csc_array, weights: np.ndarray) -> np.ndarray:
    """Multiply each entry by its column's weight. The order is that of `FeatureCounts.by_key`."""
    by_column = values.tocsc()
    return by_column.data * np.repeat(weights, np.diff(by_column.indptr))


def _vstack_counts(parts: list[FeatureCounts]) -> FeatureCounts:
    """Stack the rows of `parts` over the union of their keys. Each part's keys must ascend."""
    if len(parts) == 1:
        return parts[0]
    # `return_counts` makes NumPy sort. Its hash-based path is 30 times slower on millions of keys.
    keys, _ = np.unique(np.concatenate([part.keys for part in parts]), return_counts=True)
    matrices = []
    for part in parts:
        matrix, columns = part.matrix.tocsr(), np.searchsorted(keys, part.keys).astype(np.int32)
        entries = (matrix.data, columns[matrix.indices], matrix.indptr)
        matrices.append(sparse.csr_array(entries, (len(part), len(keys))))
    return FeatureCounts(sparse.vstack(matrices, format="csr"), keys)
