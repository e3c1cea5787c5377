"""The fitted style model, and the feature keys that it is indexed by.

The model holds no text, only the hashes of features that many authors use. It defines two spaces.
In the *sparse* space, a weight for each feature says how much sharing it indicates one author. The
*dense* space is a linear projection to a few hundred dimensions, in which features of the same
habit are close, so that two texts can be similar without sharing a word.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import sparse

from nonstd.features import ngrams
from nonstd.features.counts import FeatureCounts, find_keys
from nonstd.scoring.parameters import EMBEDDING_FILE, get_model_directory

# No view depends on spacing or on the style of quotation marks, which the software determines.
# A stored key contains its view's index, so append new views at the end, and retrain.
STYLE_VIEWS = (
    "characters",
    "shapes",
    "words",
    "stems",
    "capitals",
    "frames",
    "sentences",
    "edges",
    "marks",
    "mark spellings",
    "categories",
)
# A key's bits: the view from bit 56, the n-gram family from bit 40, and the hash below.
_VIEW_SHIFT, _FAMILY_SHIFT = np.uint64(56), np.uint64(40)
_FAMILIES_PER_VIEW = 8
FAMILY_COUNT = len(STYLE_VIEWS) * _FAMILIES_PER_VIEW
# The largest magnitude in the quantized projection. A finer grid changes no measured result.
_QUANTIZATION_LEVELS = 10


@dataclass(frozen=True)
class StyleModel:
    """The contents of `style.npz`."""

    keys: np.ndarray  # (feature_count,), ascending
    weights: np.ndarray  # (feature_count,), for the sparse space
    unseen_weights: np.ndarray  # (FAMILY_COUNT,), for features that are not in `keys`
    projected_keys: np.ndarray  # (projected_count,), the most widely used features, ascending
    scales: np.ndarray  # (projected_count,), applied before the projection
    quantized_projection: np.ndarray  # (projected_count, dimension_count), int8
    quantization_scales: np.ndarray  # (projected_count,)
    population_mean: np.ndarray  # (dimension_count,), the mean projected text

    def get_weights(self, keys: np.ndarray) -> np.ndarray:
        """Return the sparse space's weight for each of the ascending `keys`."""
        key_indices, model_indices = find_keys(keys, self.keys)
        weights = self.unseen_weights[get_family_indices(keys)]
        weights[key_indices] = self.weights[model_indices]
        return weights

    def get_projection_rows(self, indices: np.ndarray) -> np.ndarray:
        """Return the dequantized projection for these indices into `projected_keys`."""
        return self.quantized_projection[indices] * self.quantization_scales[indices, None]

    def save(self, directory: Path) -> None:
        # Delta-encoded keys and half-precision weights compress far better than the raw values.
        np.savez_compressed(
            directory / EMBEDDING_FILE,
            key_steps=np.diff(self.keys, prepend=np.uint64(0)),
            weights=self.weights.astype(np.float16),
            rare_weights=self.unseen_weights,
            is_projected=np.isin(self.keys, self.projected_keys),
            scales=self.scales,
            steps=self.quantized_projection,
            step_sizes=self.quantization_scales,
            centre=self.population_mean,
        )


@cache
def load_style_model() -> StyleModel:
    """Load the style model from the model directory, once."""
    with np.load(get_model_directory() / EMBEDDING_FILE) as file:
        keys = np.cumsum(file["key_steps"])
        return StyleModel(
            keys=keys,
            weights=file["weights"].astype(np.float32),
            unseen_weights=file["rare_weights"],
            projected_keys=keys[file["is_projected"]],
            scales=file["scales"],
            quantized_projection=file["steps"],
            quantization_scales=file["step_sizes"],
            population_mean=file["centre"],
        )


def quantize_projection(projection: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Quantize each row symmetrically. Returns the int8 matrix and each row's scale."""
    max_magnitudes = np.abs(projection).max(axis=1)
    scales = np.maximum(max_magnitudes / _QUANTIZATION_LEVELS, np.finfo(np.float32).tiny)
    return np.rint(projection / scales[:, None]).astype(np.int8), scales


def stack_views(views: Mapping[str, FeatureCounts]) -> FeatureCounts:
    """Concatenate the columns of `STYLE_VIEWS`. The keys ascend and do not depend on the batch."""
    matrix = sparse.vstack([views[view].by_key for view in STYLE_VIEWS], format="csr").T
    keys = [tag_keys_with_view(view, views[view].keys) for view in STYLE_VIEWS]
    return FeatureCounts(matrix, np.concatenate(keys))


def split_views(counts: FeatureCounts) -> list[FeatureCounts]:
    """Split stacked counts by view, in the order of `STYLE_VIEWS`. The keys keep their tags."""
    matrix = counts.matrix.tocsc()
    bounds = np.searchsorted(get_view_indices(counts.keys), np.arange(len(STYLE_VIEWS) + 1))
    return [
        FeatureCounts(matrix[:, start:end], counts.keys[start:end])
        for start, end in pairwise(bounds)
    ]


def tag_keys_with_view(view: str, keys: np.ndarray) -> np.ndarray:
    """Put the view's index in the high bits of its keys, as `stack_views` does."""
    return keys | np.uint64(STYLE_VIEWS.index(view)) << _VIEW_SHIFT


def get_view_indices(keys: np.ndarray) -> np.ndarray:
    """Return each tagged key's index in `STYLE_VIEWS`."""
    return (keys >> _VIEW_SHIFT).astype(np.intp)


def get_family_indices(keys: np.ndarray) -> np.ndarray:
    """Return each key's view and family (say, character trigrams) as an index < `FAMILY_COUNT`."""
    families = np.minimum(ngrams.get_family_indices(keys), _FAMILIES_PER_VIEW - 1)
    return get_view_indices(keys) * _FAMILIES_PER_VIEW + families


def build_family_keys() -> np.ndarray:
    """Return one key for each family index, with a hash that no feature has."""
    indices = np.arange(FAMILY_COUNT, dtype=np.uint64)
    views, families = np.divmod(indices, np.uint64(_FAMILIES_PER_VIEW))
    return views << _VIEW_SHIFT | families << _FAMILY_SHIFT


def weight_and_normalize(
    counts: sparse.csr_array | sparse.csc_array, weights: np.ndarray
) -> sparse.csr_array:
    """Compute (1 + ln count) * weight for each entry, and scale each row to unit L2 norm."""
    counts = counts.tocsr()
    values = np.log(counts.data, dtype=np.float32)
    values += 1
    values *= weights.take(counts.indices)
    entries: tuple[np.ndarray, np.ndarray, np.ndarray] = (
        np.square(values),
        counts.indices,
        counts.indptr,
    )
    squares = sparse.csr_array(entries, counts.shape)
    values /= np.repeat(np.sqrt(squares.sum(axis=1)), np.diff(counts.indptr))
    return sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)
