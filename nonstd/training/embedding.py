"""Train the style model's dense projection and sparse feature weights with a contrastive loss."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from nonstd.corpus.batch import Batch
from nonstd.detection.arrays import lengths_to_bounds
from nonstd.detection.scanner import find_marks
from nonstd.detection.tokenizer import tokenise
from nonstd.errors import InputError
from nonstd.features.counts import FeatureCounts, compute_inner_products, find_keys
from nonstd.features.ngrams import count_occurrences
from nonstd.features.views import extract_views
from nonstd.features.words import count_total_words
from nonstd.progress import track_progress
from nonstd.scoring.embedding import build_pooling_matrix
from nonstd.scoring.normalization import center_gram_matrix
from nonstd.scoring.parameters import get_model_directory
from nonstd.scoring.style_model import (
    FAMILY_COUNT,
    STYLE_VIEWS,
    StyleModel,
    build_family_keys,
    get_family_indices,
    get_view_indices,
    load_style_model,
    quantize_projection,
    stack_views,
    weight_and_normalize,
)
from nonstd.training.population import AuthorHistories, Population
from nonstd.training.trials import Trial, TrialSampler

# A feature of fewer authors could identify one of them, so the model never stores it.
_MIN_FEATURE_AUTHORS = 20
_PROJECTED_FEATURES = 100_000
# More steps per author overfit.
_STEPS_PER_AUTHOR, _MIN_STEPS, _MAX_STEPS = 0.11, 30, 5_000
_WEIGHT_STEP_RATIO = 0.1
# The exponents of the inverse document frequency and of the view normalization in the input scales.
_IDF_EXPONENT, _VIEW_EXPONENT = 0.2, 0.175
_MAX_STATISTICS_TEXTS = 10_000  # for each domain
_BLOCK_CHARACTERS = 4_000_000
_CROP_TOKEN_RANGE = (15, 150)
_MAX_TOPIC_FREQUENCY = 1e-4  # a word with a lower relative frequency in its block is a topic word


@dataclass(frozen=True)
class TrainingConfig:
    """The hyperparameters of the projection and of the feature weights."""

    dimension_count: int = 256
    batch_authors: int = 512
    learning_rate: float = 0.1
    adaptivity: float = 0.75  # at 1, rare features are updated as fast as frequent ones
    logit_scale: float = 12  # the inverse temperature of the cosines
    dropout: float = 0.75
    crop_rate: float = 0.3  # the fraction of samples that consist of crops
    join_rate: float = 0.4  # the fraction of samples whose texts are counted as one
    hard_negative_rate: float = 0.5  # the fraction of batches that consist of similar authors
    word_ranges: tuple[tuple[int, int], ...] = ((100, 800), (50, 300))  # known, questioned

    weight_batch_authors: int = 128
    weight_learning_rate: float = 0.04
    weight_penalty: float = 0.01
    weight_logit_scale: float = 1.3  # for cosines in units of their impostor standard deviation
    weight_word_ranges: tuple[tuple[int, int], ...] = ((100, 1_200), (60, 300))


_CONFIG = TrainingConfig()


@dataclass(frozen=True)
class _CountedBlock:
    """The feature counts of some authors of one domain."""

    counts: FeatureCounts
    word_counts: np.ndarray
    bounds: np.ndarray  # author i wrote the texts bounds[i]:bounds[i + 1]
    crops: Batch  # for each text, a random span with its topic words replaced


@dataclass(frozen=True)
class _DomainCounts:
    """One domain's counts of the projected features. The rows are the texts, then their crops."""

    counts: sparse.csr_array
    word_counts: np.ndarray
    bounds: np.ndarray

    @property
    def author_count(self) -> int:
        return len(self.bounds) - 1

    @property
    def text_count(self) -> int:
        return self.bounds[-1]


def fit_style_model(population: Population) -> dict[str, Any]:
    """Write the style model to the model directory, and return a summary of its training data."""
    sampler = TrialSampler()
    blocks = [list(_count_blocks(table, sampler)) for table in population.training.values()]
    keys, author_counts = _select_features([block for domain in blocks for block in domain])
    projected_keys = keys[np.sort(np.argsort(-author_counts, kind="stable")[:_PROJECTED_FEATURES])]
    # The blocks take gigabytes, so each domain's are released as soon as they are merged.
    domains = [_merge_blocks(blocks.pop(0), projected_keys) for _ in range(len(blocks))]
    author_count = sum(domain.author_count for domain in domains)
    step_count = int(np.clip(author_count * _STEPS_PER_AUTHOR, _MIN_STEPS, _MAX_STEPS))

    samples = [
        domain.counts[: domain.text_count : domain.text_count // _MAX_STATISTICS_TEXTS + 1]
        for domain in domains
    ]
    scales = _compute_input_scales(sparse.vstack(samples, format="csr"), projected_keys)
    quantized, row_scales = quantize_projection(
        _fit_projection(domains, scales, step_count, sampler)
    )
    mean = np.mean(
        [weight_and_normalize(counts, scales).mean(axis=0) for counts in samples], axis=0
    )

    weighting, tables = _FeatureWeighting(keys, author_counts), population.held_out.values()
    held_out = [block for table in tables for block in _count_blocks(table, sampler)]
    weighting.fit(held_out, round(step_count * _WEIGHT_STEP_RATIO), sampler)
    StyleModel(
        keys=keys,
        weights=weighting.compute_weights(keys),
        unseen_weights=weighting.compute_weights(build_family_keys()),
        projected_keys=projected_keys,
        scales=scales,
        quantized_projection=quantized,
        quantization_scales=row_scales,
        population_mean=(mean * row_scales @ quantized).astype(np.float32),
    ).save(get_model_directory())
    load_style_model.cache_clear()
    sources = {
        name: {
            "authors": domain.author_count,
            "words": int(domain.word_counts[: domain.text_count].sum()),
        }
        for name, domain in zip(population.training, domains, strict=True)
    }
    return {"trained_on": sources, "features": len(keys), "steps": step_count}


def compute_contrastive_loss(logits: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the symmetric InfoNCE loss of (n, n) logits, and its gradient.

    The target pairs are on the diagonal. The cross-entropies of rows and columns are averaged.
    """
    by_row, by_column = special.softmax(logits, axis=1), special.softmax(logits, axis=0)
    loss = -np.log(by_row.diagonal() * by_column.diagonal() + 1e-30).mean() / 2
    gradient = (by_row + by_column) / 2 - np.eye(len(logits), dtype=logits.dtype)
    return float(loss), gradient / len(logits)


def _count_blocks(table: pd.DataFrame, sampler: TrialSampler) -> Iterator[_CountedBlock]:
    """Count the features of the authors with at least two texts, one block of authors at a time."""
    histories = AuthorHistories.from_table(table, min_texts=2)
    offsets = np.cumsum(list(map(len, histories.texts)))[histories.bounds[:-1]]
    block_indices = offsets // _BLOCK_CHARACTERS
    distinct = np.unique(block_indices)
    for block_index in track_progress(distinct, "Counting features", len(distinct)):
        block = histories.take(np.flatnonzero(block_indices == block_index))
        batch = Batch(block.texts)
        counts, word_counts = _count_features(batch), count_total_words(batch)
        yield _CountedBlock(counts, word_counts, block.bounds, _sample_crops(batch, sampler))


def _count_features(batch: Batch) -> FeatureCounts:
    """Count the style features as uint8, so that a whole population fits in memory."""
    views = extract_views(batch, None)
    counts = stack_views({view: count_occurrences(views[view], len(batch)) for view in STYLE_VIEWS})
    np.minimum(counts.matrix.data, 255, out=counts.matrix.data)
    return FeatureCounts(counts.matrix.astype(np.uint8), counts.keys)


def _sample_crops(batch: Batch, sampler: TrialSampler) -> Batch:
    """Augment each text: crop it to a random span, and permute the topic words across texts."""
    tokens, marks = batch.measure(tokenise), find_marks(batch)
    frequencies = np.bincount(tokens.ids, minlength=len(tokens.types))
    is_plain = np.array([form.isalpha() and form.islower() for form in tokens.types], dtype=bool)
    is_topic = (is_plain & (frequencies < _MAX_TOPIC_FREQUENCY * len(tokens.ids)))[tokens.ids]
    is_topic[tokens.bounds[marks.rows] + marks.token_indices] = False
    type_ids = tokens.ids.copy()
    type_ids[is_topic] = sampler.rng.permutation(type_ids[is_topic])

    sizes = np.diff(tokens.bounds)
    lengths = np.minimum(
        sampler.sample_log_uniform(_CROP_TOKEN_RANGE, len(batch)).astype(int), sizes
    )
    starts = tokens.bounds[:-1] + sampler.rng.integers(sizes - lengths + 1)
    follows_space = tokens.starts != np.roll(tokens.ends, 1)
    spellings = np.where(follows_space, (" " + tokens.types)[type_ids], tokens.types[type_ids])
    spans = zip(starts, starts + lengths, strict=True)
    return Batch("".join(spellings[start:end]) for start, end in spans)


def _select_features(blocks: list[_CountedBlock]) -> tuple[np.ndarray, np.ndarray]:
    """Return the ascending keys that enough authors use, and the number of authors of each."""
    keys = author_counts = np.empty(0)
    if blocks:
        all_keys = np.concatenate([block.counts.keys for block in blocks])
        keys, inverse = np.unique(all_keys, return_inverse=True)
        author_counts = np.bincount(inverse, np.concatenate(list(map(_count_authors, blocks))))
    if not (is_kept := author_counts >= _MIN_FEATURE_AUTHORS).any():
        raise InputError(
            f"Training needs at least {_MIN_FEATURE_AUTHORS} training authors with two or more "
            "texts each. Add texts to the population."
        )
    return keys[is_kept], author_counts[is_kept]


def _count_authors(block: _CountedBlock) -> np.ndarray:
    """Return the number of distinct authors of each feature."""
    sizes, by_key = np.diff(block.bounds), block.counts.by_key
    authors = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)[by_key.indices]
    # Within a key the text indices ascend, so each author's entries are contiguous.
    is_first = np.diff(authors, prepend=-1) != 0
    is_first[by_key.indptr[:-1]] = True
    return np.add.reduceat(is_first, by_key.indptr[:-1], dtype=np.int32)


def _merge_blocks(blocks: list[_CountedBlock], keys: np.ndarray) -> _DomainCounts:
    def align_to_keys(counts: FeatureCounts) -> sparse.csr_array:
        columns, key_indices = find_keys(counts.keys, keys)
        matrix = counts.matrix[:, columns].tocsr()
        entries = (matrix.data, key_indices.astype(np.int32)[matrix.indices], matrix.indptr)
        return sparse.csr_array(entries, shape=(len(counts), len(keys)))

    matrices = [align_to_keys(block.counts) for block in blocks]
    matrices += [align_to_keys(_count_features(block.crops)) for block in blocks]
    word_counts = [block.word_counts for block in blocks]
    word_counts += [count_total_words(block.crops) for block in blocks]
    bounds = lengths_to_bounds(np.concatenate([np.diff(block.bounds) for block in blocks]))
    return _DomainCounts(sparse.vstack(matrices, format="csr"), np.concatenate(word_counts), bounds)


def _compute_input_scales(counts: sparse.csr_array, keys: np.ndarray) -> np.ndarray:
    """Return damped inverse document frequencies, partly normalized for each view, of mean 1."""
    frequencies = np.bincount(counts.indices, minlength=len(keys)) + 1
    scales = (1 + np.log((counts.shape[0] + 1) / frequencies)) ** _IDF_EXPONENT
    views = get_view_indices(keys)
    scales *= np.bincount(views, frequencies * scales**2)[views] ** -_VIEW_EXPONENT
    return (scales / scales.mean()).astype(np.float32)


def _sample_batch(
    source: _CountedBlock | _DomainCounts,
    authors: np.ndarray,
    word_ranges: tuple[tuple[int, int], ...],
    sampler: TrialSampler,
) -> Trial:
    """Sample each author's known texts as sample i, and questioned texts as len(authors) + i."""
    words = [sampler.sample_log_uniform(word_range, len(authors)) for word_range in word_ranges]
    known, questioned = sampler.sample_target_pairs(
        source.bounds, source.word_counts, authors, words
    )
    sample_codes = np.concatenate([known.authors, questioned.authors + len(authors)])
    return Trial(np.concatenate([known.rows, questioned.rows]), sample_codes)


def _fit_projection(
    domains: list[_DomainCounts], scales: np.ndarray, step_count: int, sampler: TrialSampler
) -> np.ndarray:
    """Return a (feature_count, dimension_count) projection of `weight_and_normalize` rows.

    Each batch has one domain, so the domain carries no signal. The optimizer is RMSprop with one
    step size for each feature, a linear warm-up and a linear decay to 0.
    """
    rng, dimension_count = sampler.rng, _CONFIG.dimension_count
    projection = rng.standard_normal((len(scales), dimension_count), np.float32) * np.float32(0.1)
    second_moments = np.zeros(len(scales), np.float32)
    # A moving sum of each author's embeddings, for mining hard negatives.
    centroids = [np.zeros((domain.author_count, dimension_count), np.float32) for domain in domains]
    sizes = [domain.word_counts.sum() for domain in domains]
    for step in track_progress(range(step_count), "Learning the style model", step_count):
        [index] = sampler.sample_domains(sizes, 1, exponent=0.6)
        is_hard = step > step_count / 5 and rng.random() < _CONFIG.hard_negative_rate
        authors = _sample_batch_authors(centroids[index], is_hard, rng)
        inputs = _sample_augmented_inputs(domains[index], authors, scales, sampler)
        embeddings, embedding_gradient = _compute_embedding_gradient(inputs @ projection)
        centroids[index][authors] = 0.7 * centroids[index][authors] + embeddings[: len(authors)]

        gradient = inputs.T @ embedding_gradient
        decay = max(0.01, 1 / (step + 1))
        second_moments += decay * (np.vecdot(gradient, gradient) - second_moments)
        learning_rate = _CONFIG.learning_rate * min((step + 1) / 20, 1 - step / step_count)
        mean_moment = second_moments.mean()
        factors = (second_moments / mean_moment + 1e-3) ** (-_CONFIG.adaptivity / 2)
        step_sizes = learning_rate * (factors * np.sqrt(dimension_count / mean_moment))
        gradient *= step_sizes.astype(np.float32)[:, None]
        projection -= gradient
    return projection


def _sample_batch_authors(
    centroids: np.ndarray, is_hard: bool, rng: np.random.Generator
) -> np.ndarray:
    """Sample authors uniformly or, for hard negatives, from one author's nearest neighbours."""
    eligible = np.arange(len(centroids))
    if is_hard:
        norms = np.linalg.norm(centroids, axis=1) + 1e-6
        anchor = centroids[rng.integers(len(centroids))]
        eligible = np.argsort(-centroids @ anchor / norms)[: 3 * _CONFIG.batch_authors]
    return rng.choice(eligible, min(_CONFIG.batch_authors, len(eligible)), replace=False)


def _sample_augmented_inputs(
    domain: _DomainCounts, authors: np.ndarray, scales: np.ndarray, sampler: TrialSampler
) -> sparse.csc_array:
    """Return (2 * len(authors), feature_count) samples, with cropping, joining and dropout."""
    rng, sample_count = sampler.rng, 2 * len(authors)
    rows, codes = _sample_batch(domain, authors, _CONFIG.word_ranges, sampler)
    is_cropped, is_joined = rng.random((2, sample_count)) < [
        [_CONFIG.crop_rate],
        [_CONFIG.join_rate],
    ]
    rows = rows + domain.text_count * is_cropped[codes]

    starts = np.flatnonzero(~is_joined[codes] | (np.diff(codes, prepend=-1) > 0))
    bounds = np.append(starts, len(rows)).astype(np.int32)
    joining = (np.ones(len(rows), np.float32), np.arange(len(rows), dtype=np.int32), bounds)
    vectors = weight_and_normalize(sparse.csr_array(joining) @ domain.counts[rows], scales)
    vectors.data *= rng.random(vectors.nnz, dtype=np.float32) >= _CONFIG.dropout
    vectors.eliminate_zeros()
    word_counts = np.add.reduceat(domain.word_counts[rows], starts)
    return (build_pooling_matrix(codes[starts], word_counts, sample_count) @ vectors).tocsc()


def _compute_embedding_gradient(embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the centred unit embeddings, and the loss's gradient with respect to the raw ones."""
    units = embeddings - embeddings.mean(axis=0)
    norms = np.linalg.norm(units, axis=1, keepdims=True) + np.float32(1e-9)
    units /= norms
    known, questioned = np.split(units, 2)
    _, logit_gradient = compute_contrastive_loss(_CONFIG.logit_scale * known @ questioned.T)
    gradient = np.vstack([logit_gradient @ questioned, logit_gradient.T @ known])
    gradient = (gradient - units * np.vecdot(gradient, units)[:, None]) * (norms.mean() / norms)
    return units, gradient - gradient.mean(axis=0)


class _FeatureWeighting:
    """A log-linear model of the sparse space's weights.

    A weight is the feature's inverse author frequency, times learned factors for its family and
    for its frequency band, both overall and within its view.
    """

    _BAND_COUNT = 12  # powers of 2 of the author count; band 0 is for unseen features

    def __init__(self, keys: np.ndarray, author_counts: np.ndarray) -> None:
        self._keys, self._author_counts = keys, author_counts
        self._coefficients = np.zeros(FAMILY_COUNT + (len(STYLE_VIEWS) + 1) * self._BAND_COUNT)

    def fit(self, blocks: list[_CountedBlock], step_count: int, sampler: TrialSampler) -> None:
        """Optimize with Adam on held-out authors, whose rare features the model has not seen."""
        presence = [block.counts.matrix.sign().tocsr() for block in blocks]
        designs = [self._build_design(block.counts.keys) for block in blocks]
        sizes = [block.word_counts.sum() for block in blocks]
        first_moment, second_moment = np.zeros((2, len(self._coefficients)))
        for step in track_progress(range(step_count), "Weighing the features", step_count):
            [index] = sampler.sample_domains(sizes, 1)
            block, (offsets, design) = blocks[index], designs[index]
            authors = sampler.sample_indices(len(block.bounds) - 1, _CONFIG.weight_batch_authors)
            rows, codes = _sample_batch(block, authors, _CONFIG.weight_word_ranges, sampler)
            vectors = weight_and_normalize(
                presence[index][rows], self._apply_design(offsets, design)
            )
            pooled = (
                build_pooling_matrix(codes, block.word_counts[rows], 2 * len(authors)) @ vectors
            )
            gradient = _compute_weight_gradient(FeatureCounts(pooled.tocsc(), block.counts.keys))
            gradient = gradient @ design + _CONFIG.weight_penalty * self._coefficients
            first_moment += max(0.1, 1 / (step + 1)) * (gradient - first_moment)
            second_moment += max(0.02, 1 / (step + 1)) * (gradient**2 - second_moment)
            learning_rate = _CONFIG.weight_learning_rate * (1 - step / step_count)
            self._coefficients -= learning_rate * first_moment / (np.sqrt(second_moment) + 1e-4)

    def compute_weights(self, keys: np.ndarray) -> np.ndarray:
        return self._apply_design(*self._build_design(keys))

    def _apply_design(self, offsets: np.ndarray, design: sparse.csr_array) -> np.ndarray:
        return np.exp(offsets + design @ self._coefficients).astype(np.float32)

    def _build_design(self, keys: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
        """Return the initial log weights, and a (len(keys), coefficient_count) indicator matrix."""
        key_indices, model_indices = find_keys(keys, self._keys)
        unseen_count, band_count = self._author_counts.min() / 2, self._BAND_COUNT
        author_counts = np.full(len(keys), unseen_count)
        author_counts[key_indices] = self._author_counts[model_indices]
        bands = np.minimum(np.log2(author_counts / unseen_count), band_count - 1).astype(int)
        view_bands = get_view_indices(keys) * band_count + bands
        columns = np.column_stack([get_family_indices(keys), view_bands, bands])
        columns += [0, FAMILY_COUNT, FAMILY_COUNT + len(STYLE_VIEWS) * band_count]
        entries = (np.ones(columns.size), columns.ravel(), 3 * np.arange(len(keys) + 1))
        design = sparse.csr_array(entries, (len(keys), len(self._coefficients)))
        return np.log1p(np.log(self._author_counts.max() / author_counts)), design


def _compute_weight_gradient(samples: FeatureCounts) -> np.ndarray:
    """Differentiate the contrastive loss of centred cosines by each feature's log weight."""
    count, scale = len(samples) // 2, _CONFIG.weight_logit_scale
    gram = center_gram_matrix(compute_inner_products(samples, samples))
    norms = np.sqrt(gram.diagonal() + 1e-9)
    cosines = gram / np.outer(norms, norms)
    scores, is_impostor = cosines[:count, count:], ~np.eye(count, dtype=bool)
    deviation = np.sqrt(np.mean(scores**2, where=is_impostor)) + 1e-9
    z_gradient = scale * compute_contrastive_loss(scale * scores / deviation)[1]
    z_gradient -= (
        (z_gradient * scores).sum() * scores * is_impostor / (deviation**2 * is_impostor.sum())
    )
    cosine_gradient = np.zeros_like(cosines)
    cosine_gradient[:count, count:] = z_gradient / deviation
    cosine_gradient += cosine_gradient.T
    norm_terms = np.diag((cosine_gradient * cosines).sum(axis=1))
    gram_gradient = center_gram_matrix((cosine_gradient - norm_terms) / np.outer(norms, norms))

    # A feature of a single sample affects only the diagonal of the Gram matrix.
    gradient = samples.by_key.power(2) @ gram_gradient.diagonal()
    shared_indices = np.flatnonzero(samples.document_frequency > 1)
    shared = samples.by_key[shared_indices]
    gradient[shared_indices] = shared.multiply(shared @ gram_gradient).sum(axis=1)
    return gradient
