"""Train nonstd/data/words/context-model.npz on a population's texts, in about three minutes.

python -m scripts.build_context_model DATA/population

This is separate from `nonstd train`: it needs about 20 million words, and marks must not depend on
the population that a style model is trained on.
"""

import sys
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
from scipy import sparse

from nonstd.corpus.batch import Batch
from nonstd.detection.arrays import count_per_segment
from nonstd.detection.categories import IS_MARK
from nonstd.detection.context_model import (
    MODEL_FILE_NAME,
    ContextModel,
    encode_features,
    get_bigram_columns,
    hash_features,
)
from nonstd.detection.matcher import TokenStream
from nonstd.detection.token_classifier import classify_in_context
from nonstd.detection.tokenizer import tokenise
from nonstd.detection.type_classifier import classify_types
from scripts.build_word_list import OUTPUT_DIRECTORY
from scripts.confusable_words import build_confusion_pairs
from scripts.context_network import train_network

MIN_AUTHORS = 20
INPUT_WORD_COUNT, BIGRAM_WORD_COUNT, BIGRAM_CLASS_COUNT, MAX_RIVALS = 4_000, 500, 100, 6
# Texts with a higher fraction of marked tokens are excluded: the model would learn their errors.
MAX_MARK_FRACTION = 0.06
# The log likelihood ratio that a rival needs, by error type, minus PRIOR_WEIGHT times its log prior
# odds. Tuned on half of the learners and of the journalists, and on bloggers.
THRESHOLDS, PRIOR_WEIGHT = {"agreement": 3.5, "listed": 5.25, "edit": 7.0}, 0.35
# The threshold rises with the log of a count above this, as false positives have more occasions.
FREQUENT_COUNT, FREQUENCY_WEIGHT = 30_000, 0.6
# The bigram tables pass a word to the network if they come within this margin of the threshold.
# It is wider for agreement, which often depends on a more distant word.
BIGRAM_MARGIN, AGREEMENT_BIGRAM_MARGIN = 2.5, 5.5


class TrainingData(NamedTuple):
    stream: TokenStream
    is_standard: np.ndarray  # per stream position: whether it is a training example
    author_codes: np.ndarray  # per text


def read_training_data(population_directory: Path) -> TrainingData:
    """Read the Parquet tables, and select the unmarked tokens of texts with few marks."""
    paths = sorted(population_directory.glob("*.parquet"))
    frame = pd.concat([pd.read_parquet(path) for path in paths])
    tokens = Batch(frame["text"]).measure(tokenise)
    types = classify_types(tokens)
    reasons, _ = classify_in_context(tokens, types, use_model=False)
    is_marked, lengths = IS_MARK[reasons], np.diff(tokens.bounds)
    is_included = count_per_segment(is_marked, tokens.bounds) <= MAX_MARK_FRACTION * lengths
    is_standard = np.insert(np.repeat(is_included, lengths) & ~is_marked, tokens.bounds, False)
    return TrainingData(TokenStream(tokens, types), is_standard, pd.factorize(frame["author"])[0])


def count_features(data: TrainingData, hashes: np.ndarray) -> pd.Series:
    """Count the `hashes`, one per code, that `MIN_AUTHORS` authors use; by decreasing count."""
    stream, positions = data.stream, np.flatnonzero(data.is_standard)
    feature_ids, distinct_hashes = pd.factorize(hashes)
    cells = feature_ids[stream.codes[positions]], data.author_codes[stream.get_rows(positions)]
    by_author = sparse.csr_array((np.ones(len(positions), np.int32), cells))
    counts = pd.Series(by_author.sum(axis=1), distinct_hashes[: by_author.shape[0]])
    is_kept = (np.diff(by_author.indptr) >= MIN_AUTHORS) & (counts.index != 0)
    return counts[is_kept].sort_index().sort_values(ascending=False, kind="stable")


def build_bigram_table(
    cells: tuple[np.ndarray, np.ndarray],
    column_count: int,
    rivals: np.ndarray,
    thresholds: np.ndarray,
) -> np.ndarray:
    """Tabulate the best rival's log likelihood ratio minus half its threshold, as int8.

    `cells` are (word id, neighbor column) observations. The ratio is a difference of smoothed
    pointwise mutual information.
    """
    shape = len(rivals), column_count
    counts = sparse.coo_array((np.ones(len(cells[0])), cells), shape).toarray()
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    pmi = np.log((counts + 0.5) / (expected + 0.5)).astype(np.float32)
    margins = (pmi[rivals] - thresholds[:, :, None] / 2).max(axis=1) - pmi
    table = np.vstack([np.full(counts.shape[1], -np.inf), margins])
    return np.clip(np.round(table), -8, 16).astype(np.int8)


def build_rival_tables(
    pairs: pd.DataFrame, word_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Build `rivals`, `thresholds` and `is_agreement` of the model."""
    rivals = np.zeros((word_count, MAX_RIVALS), dtype=np.int16)
    thresholds, is_agreement = np.full(rivals.shape, np.inf), np.zeros(rivals.shape, dtype=bool)
    cells = pairs["written"].to_numpy(), pairs.groupby("written").cumcount().to_numpy()
    rivals[cells], is_agreement[cells] = pairs["intended"], pairs["error_type"] == "agreement"
    log_prior_odds = np.log(pairs["intended_count"] / pairs["written_count"])
    log_excess_counts = np.log(np.maximum(pairs["written_count"] / FREQUENT_COUNT, 1))
    thresholds[cells] = (
        pairs["error_type"].map(THRESHOLDS)
        - PRIOR_WEIGHT * log_prior_odds
        + FREQUENCY_WEIGHT * log_excess_counts * ~is_agreement[cells]
    )
    return rivals, thresholds.astype(np.float16), is_agreement


def train_model(data: TrainingData) -> ContextModel:
    """Select the features and the confusion pairs, then fit the bigram tables and the network."""
    stream = data.stream
    word_counts, class_counts = (count_features(data, hashes) for hashes in hash_features(stream))
    word_by_hash = {crc32(word.encode()): word for word in stream.words}
    pairs = build_confusion_pairs(word_counts.rename(index=word_by_hash), MAX_RIVALS)
    confusable_words = sorted({*pairs["written"], *pairs["intended"]})
    for column in ("written", "intended"):
        pairs[column] = pd.Index(confusable_words).get_indexer(pd.Index(pairs[column]))
    feature_groups = [
        [crc32(word.encode()) for word in confusable_words],
        word_counts.index[:INPUT_WORD_COUNT],
        class_counts.index,
    ]
    hashes = pd.unique(np.concatenate(feature_groups).astype(np.uint32))
    is_frequent = np.isin(
        hashes, [*word_counts.index[:BIGRAM_WORD_COUNT], *class_counts.index[:BIGRAM_CLASS_COUNT]]
    )

    feature_index = {feature: index for index, feature in enumerate(hashes.tolist())}
    word_features, class_features = encode_features(stream, feature_index)
    is_confusable = (word_features < len(confusable_words))[stream.codes]
    positions = np.flatnonzero(data.is_standard & is_confusable)
    written_ids = word_features[stream.codes[positions]]
    rivals, thresholds, is_agreement = build_rival_tables(pairs, len(confusable_words))
    columns = get_bigram_columns(is_frequent, word_features, class_features)
    bigram_thresholds = thresholds - np.where(is_agreement, AGREEMENT_BIGRAM_MARGIN, BIGRAM_MARGIN)
    before, after = (
        build_bigram_table(
            (written_ids, columns[stream.codes[positions + offset]]),
            int(is_frequent.sum()) + 1,
            rivals,
            bigram_thresholds,
        )
        for offset in (-1, 1)
    )
    weights = train_network(
        stream, positions, word_features, class_features, pairs, len(hashes) + 1
    )
    half_weights = [array.astype(np.float16) for array in weights]
    return ContextModel._make(
        [hashes, is_frequent, before, after, *half_weights, rivals, thresholds, is_agreement]
    )


if __name__ == "__main__":
    model = train_model(read_training_data(Path(sys.argv[1])))
    np.savez_compressed(OUTPUT_DIRECTORY / MODEL_FILE_NAME, **model._asdict())
