"""Compare the detector with a Moby word-list lookup and with pyspellchecker.

python -m benchmarks.detector DATA_DIRECTORY [quality] [real_words] [sample] [search] [hostile]

Rules were tuned on the even halves of the data sets, and the docs report the odd halves.
`quality` takes about three minutes, nearly all of it in pyspellchecker's corrections.
Requires: pip install pyspellchecker
"""

import re
import zlib
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from spellchecker import SpellChecker  # ty: ignore[import-not-found]

from benchmarks.corpora import load_table
from benchmarks.harness import measure_seconds, print_table, run_benchmark
from nonstd.corpus.corpus import Corpus
from nonstd.corpus.loading import read
from nonstd.detection.categories import IS_REAL_WORD
from nonstd.detection.scanner import find_marks, scan
from nonstd.detection.settings import Settings
from nonstd.detection.standard_forms import find_standard_form
from nonstd.features.concordance import Concordance, find_uses
from nonstd.features.keyness import key_words

SpansByText = list[list[tuple[int, int]]]

HALVES = {1: "odd", 0: "even"}
WORD = re.compile(r"(?<![\w@#/.'])[A-Za-z]+(?:'[A-Za-z]+)*(?![\w/:@]|\.\w)")
SCORED_TOKEN = re.compile(r"(?=.*[a-z])[a-z0-9']+")
# W-NUT 2015 does not normalize these tokens.
EXCLUDED_TOKEN = re.compile(r"rt|xd+|[ab]*(?:h+a+){2,}h*")
FCE_ERROR_CODES = ("SX", "AGV")  # confused word, verb agreement
QUERIES = ("lol", "the", "could * been", "*ing", "sooo*", "of the")
# Repeating these makes a backtracking pattern quadratic.
ADVERSARIAL_UNITS = (*"!a7", "ha", "a.", "a-", "a@", "a/", "a'", "a_", ":)", *"#é😀", "u ")


@dataclass(frozen=True)
class BenchmarkDetector:
    find_spans: Callable[[Sequence[str]], SpansByText]
    correct_word: Callable[[str], str | None] | None


def find_mark_spans(settings: Settings, texts: Sequence[str]) -> SpansByText:
    marks = find_marks(texts, settings)
    spans = list(zip(marks.starts.tolist(), marks.ends.tolist(), strict=True))
    return [spans[marks.bounds[row] : marks.bounds[row + 1]] for row in range(len(marks))]


def find_unlisted_spans(is_listed: Callable[[str], bool], texts: Sequence[str]) -> SpansByText:
    """Find out-of-vocabulary words, ignoring capitalized words and possessive suffixes."""
    return [
        [
            word.span()
            for word in WORD.finditer(text)
            if word[0][0].islower() and not is_listed(word[0].lower().removesuffix("'s"))
        ]
        for text in texts
    ]


@cache
def load_moby_words(data_directory: Path) -> frozenset[str]:
    return frozenset((data_directory / "moby-words.txt").read_text().lower().split())


def load_news_half(data_directory: Path, half: int) -> list[str]:
    """Load the articles of every other journalist; a journalist has 50 consecutive rows."""
    texts = load_table(data_directory, "news")["text"]
    return texts[texts.index // 50 % 2 == half].tolist()


def build_detectors(data_directory: Path) -> dict[str, BenchmarkDetector]:
    checker, moby_words = SpellChecker(), load_moby_words(data_directory)
    normalize = cache(find_standard_form)
    return {
        "Moby": BenchmarkDetector(partial(find_unlisted_spans, moby_words.__contains__), None),
        "pyspellchecker": BenchmarkDetector(
            partial(find_unlisted_spans, checker.__contains__), cache(checker.correction)
        ),
        "As published": BenchmarkDetector(
            partial(find_mark_spans, Settings("published")), normalize
        ),
        "Default": BenchmarkDetector(partial(find_mark_spans, Settings()), normalize),
    }


def predict_tokens(detector: BenchmarkDetector, sentences: Sequence[Sequence[str]]) -> list[bool]:
    """Test whether a mark overlaps every token, after joining a sentence's tokens with spaces."""
    predictions = []
    all_spans = detector.find_spans([" ".join(tokens) for tokens in sentences])
    for tokens, spans in zip(sentences, all_spans, strict=True):
        start = 0
        for token in tokens:
            end = start + len(token)
            predictions.append(any(left < end and right > start for left, right in spans))
            start = end + 1
    return predictions


def predict_normalized_tokens(
    data_directory: Path, detector: BenchmarkDetector, half: int
) -> np.ndarray:
    """Return (is_changed, is_marked) for W-NUT 2015's word tokens, shape (2, token_count)."""
    tweets = load_table(data_directory, "wnut15").iloc[half::2]
    inputs, outputs = (np.concatenate(tweets[name].tolist()) for name in ("input", "output"))
    predictions = predict_tokens(detector, list(tweets["input"]))
    return np.transpose(
        [
            (token.lower() != output.lower(), is_marked)
            for token, output, is_marked in zip(inputs, outputs, predictions, strict=True)
            if SCORED_TOKEN.fullmatch(token.lower()) and not EXCLUDED_TOKEN.fullmatch(token.lower())
        ]
    )


def predict_name_tokens(data_directory: Path, detector: BenchmarkDetector, half: int) -> list[bool]:
    """Test whether every alphabetic named-entity token of W-NUT 2017 is marked."""
    conll = (data_directory / "wnut17.conll").read_text(encoding="utf-8")
    blocks = re.split(r"\n\s*\n", conll.strip())
    tweets = [[line.split("\t") for line in block.split("\n")] for block in blocks[half::2]]
    predictions = predict_tokens(detector, [[token for token, _ in tweet] for tweet in tweets])
    tagged_tokens = [pair for tweet in tweets for pair in tweet]
    return [
        is_marked
        for (token, tag), is_marked in zip(tagged_tokens, predictions, strict=True)
        if tag != "O" and token.isalpha()
    ]


def load_misspellings(data_directory: Path, half: int) -> list[tuple[str, str]]:
    """Load learners' non-word errors as lower-case (written, intended) pairs.

    A non-word is absent from pyspellchecker's list or from Moby, so that neither baseline has
    perfect recall by construction. The halves share no intended word.
    """
    checker, pairs = SpellChecker(), load_table(data_directory, "fce-spelling")
    return [
        (written, intended)
        for written, intended in zip(
            pairs["written"].str.lower(), pairs["corrected"].str.lower(), strict=True
        )
        if written.isalpha()
        and intended.isalpha()
        and written != intended
        and not (written in checker and written in load_moby_words(data_directory))
        and zlib.crc32(intended.encode()) % 2 == half
    ]


def compute_metrics(data_directory: Path, detector: BenchmarkDetector, half: int) -> dict[str, str]:
    is_changed, is_marked = predict_normalized_tokens(data_directory, detector, half)
    true_positives = (is_changed & is_marked).sum()
    articles = load_news_half(data_directory, half)
    news_mark_count = sum(map(len, detector.find_spans(articles)))
    news_word_count = len(" ".join(articles).split())
    errors = load_misspellings(data_directory, half)
    detections = predict_tokens(detector, [["the", written, "here"] for written, _ in errors])[1::3]
    corrections = [
        is_detected and (detector.correct_word(written) or "").lower() == intended
        for (written, intended), is_detected in zip(errors, detections, strict=True)
        if detector.correct_word
    ]
    return {
        "W-NUT 2015 F1": f"{2 * true_positives / (is_changed.sum() + is_marked.sum()):.3f}",
        "recall": f"{true_positives / is_changed.sum():.3f}",
        "names marked": f"{np.mean(predict_name_tokens(data_directory, detector, half)):.1%}",
        "news marks in 1,000 words": f"{1000 * news_mark_count / news_word_count:.2f}",
        "misspellings caught": f"{np.mean(detections):.1%}",
        "standard form right": f"{np.mean(corrections):.1%}" if corrections else "none given",
    }


def benchmark_quality(data_directory: Path) -> None:
    """Evaluate every detector on the odd halves, and the default one on the even halves too."""
    print_table(
        [
            {"Half": title, "Detector": name, **compute_metrics(data_directory, detector, half)}
            for half, title in HALVES.items()
            for name, detector in build_detectors(data_directory).items()
            if half or name == "Default"
        ]
    )


def find_real_word_marks(texts: Sequence[str]) -> tuple[pd.DataFrame, int]:
    """Return the `confused` and `grammar` marks (row, start, end, intended), and the word count."""
    marks = find_marks(texts)
    columns = {"row": marks.rows, "start": marks.starts, "end": marks.ends}
    frame = pd.DataFrame(columns | {"intended": marks.contextual_forms})
    return frame.loc[IS_REAL_WORD[marks.reasons]], int(marks.word_counts.sum())


def benchmark_real_words(data_directory: Path) -> None:
    """Evaluate real-word marks on learners' annotated errors, split by author, and on news."""
    all_essays, rows = load_table(data_directory, "fce-errors"), []
    for half, title in HALVES.items():
        is_in_half = [zlib.crc32(author.encode()) % 2 == half for author in all_essays["author"]]
        essays = all_essays.loc[is_in_half]
        errors = pd.DataFrame(
            [error | {"row": row} for row, items in enumerate(essays["errors"]) for error in items]
        )
        marks, _ = find_real_word_marks(essays["text"].tolist())
        pairs = marks.reset_index(names="mark").merge(
            errors.reset_index(names="error"), on="row", suffixes=("", "_error")
        )
        # A missing-word error has zero width, and is located at the start of the next word.
        ends = np.maximum(pairs["end_error"], pairs["start_error"] + 1)
        hits = pairs[(pairs["start"] < ends) & (pairs["end"] > pairs["start_error"])]
        detections = errors.index.to_series().isin(hits["error"]).groupby(errors["type"])
        recalls, counts = detections.mean(), detections.size()
        news_marks, word_count = find_real_word_marks(load_news_half(data_directory, half))
        row = {
            f"{code} caught": f"{recalls[code]:.1%} of {counts[code]}" for code in FCE_ERROR_CODES
        }
        row["marks on an error"] = f"{hits['mark'].nunique() / len(marks):.1%} of {len(marks)}"
        row["in 1,000 words of news"] = f"{1000 * len(news_marks) / word_count:.2f}"
        rows.append({"Half": title, **row})
    print_table(rows)


def print_sample(data_directory: Path) -> None:
    """Print 100 real-word marks from blogs and 100 from tweets, in context, for labelling."""
    for name in ("blog-groups", "tweets"):
        texts = load_table(data_directory, name)["text"].tolist()
        marks, word_count = find_real_word_marks(texts)
        print(f"{name}: {1000 * len(marks) / word_count:.2f} in 1,000 words")
        sample = marks.sample(100, random_state=1).itertuples(index=False, name=None)
        for number, (row, start, end, intended) in enumerate(sample, start=1):
            text = texts[row]
            left, right = text[max(0, start - 40) : start], text[end : end + 30]
            print(number, *f"{left}[{text[start:end]} > {intended}]{right}".split())


def benchmark_search(data_directory: Path) -> None:
    """Measure the processor time of searches in 11.9 M words that are already scanned."""
    corpus = read(data_directory / "blog-large.parquet")
    first_group, second_group = corpus.author_names[:500], corpus.author_names[500:]
    key_words(corpus, first_group, second_group)
    calls: dict[str, Callable[[], Sized]] = {
        query: partial(_run_search, corpus, query) for query in QUERIES
    }
    calls["key words, 500 authors a side"] = partial(key_words, corpus, first_group, second_group)
    rows = []
    for name, call in calls.items():
        start = process_time()
        count = len(call())
        rows.append({"Search": name, "Found": count, "Seconds": f"{process_time() - start:.2f}"})
    print_table(rows)


def _run_search(corpus: Corpus, query: str) -> Concordance:
    """Compute everything that the Words page shows for `query`."""
    concordance = find_uses(corpus, query)
    concordance.rates(), concordance.over_time(), concordance.sorted("left").in_context(slice(200))
    return concordance


def benchmark_adversarial_input(_: Path) -> None:
    """Check that scanning is linear: ten times the length should take ten times as long."""
    scan("warm up teh lists")
    rows = []
    for unit in ADVERSARIAL_UNITS:
        short_seconds, long_seconds = (
            measure_seconds(partial(_scan_and_correct, unit * (size // len(unit))))
            for size in (100_000, 1_000_000)
        )
        ratio = long_seconds / short_seconds
        rows.append(
            {
                "Repeated": f"`{unit}`",
                "1 MB": f"{long_seconds:.2f} s",
                "1 MB / 0.1 MB": f"{ratio:.1f}",
            }
        )
    print_table(rows)


def _scan_and_correct(text: str) -> list[str | None]:
    return [mark.standard_form for mark in scan(text).marks[:3]]


if __name__ == "__main__":
    parts = {
        "quality": benchmark_quality,
        "real_words": benchmark_real_words,
        "sample": print_sample,
        "search": benchmark_search,
        "hostile": benchmark_adversarial_input,
    }
    run_benchmark(__doc__, parts)
