"""Train the context model's network to discriminate a word from its rivals by their context."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from nonstd.detection.context_model import WINDOW_OFFSETS, extract_windows
from nonstd.detection.lexicon import CLASS_BITS
from nonstd.detection.matcher import TokenStream

INPUT_SIZE, HIDDEN_SIZE = 32, 128
EPOCH_COUNT, BATCH_SIZE, NEGATIVE_COUNT = 9, 4096, 3
LEARNING_RATE, WEIGHT_DECAY, WARMUP_STEPS = 0.008, 0.1, 50
# A word with a higher count is subsampled, at the rate sqrt(SUBSAMPLING_THRESHOLD / count).
SUBSAMPLING_THRESHOLD = 2_000
# The probability that an open-class word is replaced by its classes, so no single word decides.
WORD_DROPOUT = 0.3
OPEN_CLASSES = ("noun", "plural", "verb", "verb_s", "past", "ing", "adjective", "adverb")


def train_network(
    stream: TokenStream,
    positions: np.ndarray,
    word_features: np.ndarray,
    class_features: np.ndarray,
    pairs: pd.DataFrame,
    feature_count: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Train `inputs`, `hidden` and `outputs` of the model on the confusable words at `positions`.

    The loss is logistic, on the written word's score minus a sampled rival's. The log odds of
    sampling the two are added to that difference, so the network learns only the likelihood ratio.
    `feature_count` includes the unknown feature, which is the last.
    """
    rng = np.random.default_rng(0)
    written_ids = word_features[stream.codes[positions]]
    counts = np.bincount(written_ids)
    keep_rates = np.minimum(1, np.sqrt(SUBSAMPLING_THRESHOLD / counts))
    edges = pairs["written"].to_numpy(), pairs["intended"].to_numpy()
    graph = sparse.csr_array((np.ones(len(pairs)), edges), shape=(len(counts), len(counts)))
    graph = (graph + graph.T).tocsr()
    degrees = np.diff(graph.indptr)
    log_priors = np.log(counts * keep_rates / degrees).astype(np.float32)

    # A word's embedding is the sum of a word vector and the vector of its most frequent classes,
    # so that rare words share parameters.
    class_by_feature = np.arange(feature_count)
    codes_by_frequency = np.argsort(np.bincount(stream.codes, minlength=len(word_features)))
    class_by_feature[word_features[codes_by_frequency]] = class_features[codes_by_frequency]
    class_by_feature[-1] = feature_count - 1
    identity = sparse.eye_array(feature_count, dtype=np.float32, format="csr")
    tying = identity + _encode_one_hot(class_by_feature, feature_count)
    network = _ContextNetwork(rng, tying.tocsr(), len(counts))
    features = np.where(word_features < feature_count - 1, word_features, class_features)
    is_open_class = stream.classes & sum(CLASS_BITS[name] for name in OPEN_CLASSES) != 0
    epoch_steps = int(counts @ keep_rates) // BATCH_SIZE
    for epoch in range(EPOCH_COUNT):
        is_sampled = rng.random(len(positions)) < keep_rates[written_ids]
        batches = np.array_split(rng.permutation(np.flatnonzero(is_sampled)), epoch_steps)
        for step, batch in enumerate(batches, start=epoch * epoch_steps):
            word_ids = written_ids[batch]
            choices = rng.integers(degrees[word_ids, None], size=(len(batch), NEGATIVE_COUNT))
            rival_ids = graph.indices[graph.indptr[word_ids, None] + choices]
            schedule = min(1 - step / (EPOCH_COUNT * epoch_steps), (step + 1) / WARMUP_STEPS)
            codes = extract_windows(stream, positions[batch])
            is_dropped = (rng.random(codes.shape) < WORD_DROPOUT) & is_open_class[codes]
            windows = np.where(is_dropped, class_features[codes], features[codes])
            log_odds = log_priors[word_ids, None] - log_priors[rival_ids]
            network.train_step(windows, word_ids, rival_ids, log_odds, LEARNING_RATE * schedule)
    return network.compute_weights()


class _ContextNetwork:
    """A network with one hidden ReLU layer, trained by AdamW without bias correction.

    `tying`, shape (feature_count, feature_count), maps free parameters to embeddings.
    """

    def __init__(self, rng: np.random.Generator, tying: sparse.csr_array, word_count: int) -> None:
        feature_count = tying.shape[0]
        self._input_tying, self._output_tying = tying, tying[:word_count]
        shapes_and_scales = [
            ((feature_count, INPUT_SIZE), 0.1),
            ((len(WINDOW_OFFSETS) * INPUT_SIZE + 1, HIDDEN_SIZE), 0.1),
            ((feature_count, HIDDEN_SIZE), 0.02),
        ]
        self._parameters: list[np.ndarray] = [
            rng.standard_normal(shape, np.float32) * scale for shape, scale in shapes_and_scales
        ]
        self._first_moments = [np.zeros_like(parameter) for parameter in self._parameters]
        self._second_moments = [np.zeros_like(parameter) for parameter in self._parameters]

    def compute_weights(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        inputs, hidden, outputs = self._parameters
        return self._input_tying @ inputs, hidden, self._output_tying @ outputs

    def train_step(
        self,
        windows: np.ndarray,
        word_ids: np.ndarray,
        rival_ids: np.ndarray,
        log_odds: np.ndarray,
        learning_rate: float,
    ) -> None:
        """Take one gradient step. `rival_ids` and `log_odds` are (batch_size, NEGATIVE_COUNT)."""
        inputs, hidden, outputs = self.compute_weights()
        embedded = inputs[windows].reshape(len(windows), -1)
        activations = np.maximum(embedded @ hidden[:-1] + hidden[-1], 0)
        candidates = np.column_stack([word_ids, rival_ids])
        scores = np.einsum("nh,nch->nc", activations, outputs[candidates])
        errors = expit(scores[:, 1:] - scores[:, :1] - log_odds)
        score_gradients = np.column_stack([-errors.sum(axis=1), errors])
        bounds = np.arange(0, score_gradients.size + 1, score_gradients.shape[1])
        word_gradients = sparse.csr_array(
            (score_gradients.ravel(), candidates.ravel(), bounds), (len(windows), len(outputs))
        )
        hidden_gradients = (word_gradients @ outputs) * (activations > 0)
        input_gradients = (hidden_gradients @ hidden[:-1].T).reshape(-1, INPUT_SIZE)
        one_hot_windows = _encode_one_hot(windows.ravel(), len(inputs))
        gradients = [
            self._input_tying.T @ (one_hot_windows.T @ input_gradients),
            np.vstack([embedded.T @ hidden_gradients, hidden_gradients.sum(axis=0)]),
            self._output_tying.T @ (word_gradients.T @ activations),
        ]
        for parameter, first_moment, second_moment, gradient in zip(
            self._parameters, self._first_moments, self._second_moments, gradients, strict=True
        ):
            first_moment += 0.1 * (gradient - first_moment)
            second_moment += 0.01 * (gradient * gradient - second_moment)
            parameter *= 1 - learning_rate * WEIGHT_DECAY
            parameter -= learning_rate * first_moment / (np.sqrt(second_moment) + 0.1)


def _encode_one_hot(columns: np.ndarray, column_count: int) -> sparse.csr_array:
    arrays = np.ones(len(columns), dtype=np.float32), columns, np.arange(len(columns) + 1)
    return sparse.csr_array(arrays, shape=(len(columns), column_count))
