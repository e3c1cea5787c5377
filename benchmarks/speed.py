"""Wall time and peak memory of the commands, the library and the dashboard. Use an idle machine."""

import os
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow.parquet as pq
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

import nonstd
from benchmarks.attribution import fit_classifier
from benchmarks.corpora import load_blog_groups, load_table, write_sized_corpora
from benchmarks.harness import (
    NONSTD_COMMAND,
    measure_command,
    measure_seconds,
    monitor_memory,
    print_table,
    run_benchmark,
)
from nonstd.detection.scanner import find_marks
from nonstd.features.counts import FeatureCounts
from nonstd.similarity.neighbours import Comparison
from nonstd.tasks.attribution.pipeline import attribute_questions
lazy from benchmarks import dashboard, fusion

_NLTK_SCAN_SCRIPT = """
import sys, pandas
from nltk.tokenize import TweetTokenizer
words, tokenize = set(open(sys.argv[2], errors="replace").read().split()), TweetTokenizer().tokenize
for text in pandas.read_parquet(sys.argv[1])["text"]:
    print(sum(token.lower() not in words for token in tokenize(text)))
"""
# Runs in a subprocess, so that its peak memory can be measured separately.
_ATTRIBUTION_SCRIPT = """
import sys
from pathlib import Path
from benchmarks.speed import write_attributions
write_attributions(Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
"""
_STREAM_REPEAT_COUNT = 12  # 12 copies of blog-large are 140 million words
_LONG_TEXT_LENGTH = 80_000
_CENTROID_FEATURES: dict[str, dict[str, Any]] = {
    "words": {"ngram_range": (1, 2)},
    "characters": {"analyzer": "char", "ngram_range": (4, 4), "lowercase": False},
}


def measure_scan(data_directory: Path) -> None:
    """Time `nonstd scan` (median of three) and an NLTK script, including start-up."""
    posts, word_list = data_directory / "blog-large.parquet", data_directory / "moby-words.txt"
    nltk_seconds, _ = measure_command(sys.executable, "-c", _NLTK_SCAN_SCRIPT, posts, word_list)
    seconds, peak_gb = sorted(measure_command(*NONSTD_COMMAND, "scan", posts) for _ in range(3))[1]
    row = {"NLTK": f"{nltk_seconds:.1f} s", "nonstd scan": f"{seconds:.1f} s, {peak_gb:.2f} GB"}
    print_table([row | {"Times as fast": f"{nltk_seconds / seconds:.1f}"}])


def measure_streaming_scan(data_directory: Path) -> None:
    posts = pq.read_table(data_directory / "blog-large.parquet")
    with TemporaryDirectory() as directory:
        input_path, output_path = Path(directory, "repeated.parquet"), Path(directory, "n.csv")
        with pq.ParquetWriter(input_path, posts.schema) as writer:
            for _ in range(_STREAM_REPEAT_COUNT):
                writer.write_table(posts)
        seconds, peak_gb = measure_command(
            *NONSTD_COMMAND, "scan", input_path, "--out", output_path
        )
    text_count = f"{_STREAM_REPEAT_COUNT * len(posts):,}"
    print_table([{"Texts": text_count, "Time": f"{seconds:.0f} s", "Memory": f"{peak_gb:.2f} GB"}])


def measure_all_pairs(data_directory: Path) -> None:
    """Time M for all pairs of authors, excluding the scan."""
    corpus = nonstd.read(data_directory / "blog-large.parquet")
    find_marks(corpus.texts)
    seconds = measure_seconds(lambda: Comparison.of(corpus).table())
    print_table([{"Authors": len(corpus.author_names), "M for all pairs": f"{seconds:.2f} s"}])


def measure_commands(data_directory: Path) -> None:
    """Measure each command by corpus size. The part `authors` covers attribution."""
    help_seconds = min(measure_command(*NONSTD_COMMAND, "--help")[0] for _ in range(3))
    print_table([{"nonstd --help": f"{help_seconds:.2f} s"}])
    print()
    rows = []
    with TemporaryDirectory() as directory:
        paths = write_sized_corpora(data_directory, Path(directory))
        for command in ("scan", "similarity", "evaluate --method unification-balanced"):
            row = {"Command": f"`{command}`"}
            for name, path in paths.items():
                seconds, peak_gb = measure_command(*NONSTD_COMMAND, *command.split(), path)
                row[name] = f"{seconds:.1f} s, {peak_gb:.2f} GB"
            rows.append(row)
    print_table(rows)


def measure_training_sizes(data_directory: Path) -> None:
    """Time `attribute` on short texts, below and above the size at which fusion uses shards."""
    sms, irc = load_table(data_directory, "sms"), load_table(data_directory, "irc")
    messages = pd.concat([sms, irc])
    training_sets = {
        "450 SMS": sms[::10],
        "4,500 SMS": sms,
        "5,000": messages[:5_000],
        "5,001": messages[:5_001],
    }
    questioned = ["ok see u at the canteen later lah, dun be late again"]
    nonstd.attribute(irc["text"][::10], irc["author"][::10], questioned)  # warm-up
    row = {}
    for name, known in training_sets.items():
        seconds = measure_seconds(
            partial(nonstd.attribute, known["text"], known["author"], questioned)
        )
        row[name] = f"{seconds:.1f} s"
    seconds = measure_seconds(partial(nonstd.evaluate, sms["text"], sms["author"]))
    print_table([row | {"10-fold fusion on 4,500 SMS": f"{seconds:.1f} s"}])


def measure_reports(data_directory: Path) -> None:
    """Time `nonstd attribute` among six bloggers, without a report and with each report format."""
    posts = next(load_blog_groups(data_directory, 6))
    is_questioned = posts.groupby("author").cumcount(ascending=False) < 20
    blogs = load_table(data_directory, "blog-large").groupby("author")["text"].agg("\n\n".join)
    long_text = blogs[blogs.str.len() >= _LONG_TEXT_LENGTH].iloc[0][:_LONG_TEXT_LENGTH]
    questions = {
        "One text of 80 KB": [long_text],
        "100 short texts": posts["text"][is_questioned].str[:300].head(100).tolist(),
    }
    rows = []
    with TemporaryDirectory() as directory:
        known_path, questioned_path = Path(directory, "known.parquet"), Path(directory, "q.parquet")
        posts[~is_questioned].to_parquet(known_path)
        command = (*NONSTD_COMMAND, "attribute", known_path, questioned_path)
        for title, texts in questions.items():
            pd.DataFrame({"text": texts}).to_parquet(questioned_path)
            row = {"Questioned": title, "No report": f"{measure_command(*command)[0]:.1f} s"}
            for suffix in ("html", "docx"):
                report_path = Path(directory, f"report.{suffix}")
                seconds, _ = measure_command(*command, "--force", "--report", report_path)
                row[suffix] = f"{seconds:.1f} s"
            rows.append(row)
    print_table(rows)


def measure_author_counts(data_directory: Path) -> None:
    """Measure time, memory and accuracy for one questioned text each of 100 and 1,000 authors."""
    rows = []
    for author_count in (100, 1000):
        known, questioned = _split_one_text_per_author(data_directory, author_count)
        with TemporaryDirectory() as directory:
            output_path = Path(directory, "answers.parquet")
            seconds, peak_gb = measure_command(
                sys.executable, "-c", _ATTRIBUTION_SCRIPT, data_directory, author_count, output_path
            )
            answers = pd.read_parquet(output_path)
        is_correct, is_named = (
            answers["top_candidate"] == answers["true_author"],
            answers["is_named"],
        )
        row = {
            "Authors": author_count,
            "Known texts": len(known),
            "Time": f"{seconds:.0f} s",
            "Memory": f"{peak_gb:.1f} GB",
            "Leader right": f"{is_correct.mean():.1%}",
            "Named": f"{is_named.mean():.1%}",
            "Named rightly": f"{(is_correct & is_named).mean():.1%}",
        }
        for name in _CENTROID_FEATURES:
            row[f"Nearest centroid, {name}"] = (
                f"{_score_nearest_centroid(known, questioned, name):.1%}"
            )
        rows.append(row)
    print_table(rows)


def measure_population(data_directory: Path) -> None:
    """Measure cost only: accuracy is biased, since the style model was trained on most authors."""
    posts = load_table(data_directory, "population/blogs")
    questioned = posts.groupby("author").sample(1, random_state=0).head(1_001)
    known, [extra_text, *texts] = posts.drop(questioned.index), questioned["text"]
    with monitor_memory(os.getpid()) as memory_samples:
        start = time.perf_counter()
        classifier = fit_classifier(known)
        attribute_questions(classifier, texts)
        seconds = time.perf_counter() - start
        row = {"Time": f"{seconds:.0f} s", "Memory": f"{max(memory_samples):.1f} GB"}
    seconds = measure_seconds(partial(attribute_questions, classifier, [extra_text]))
    row["A further text"] = f"{seconds:.1f} s"
    print_table([{"Authors": known["author"].nunique(), "Known texts": len(known)} | row])


def write_attributions(data_directory: Path, author_count: int, output_path: Path) -> None:
    known, questioned = _split_one_text_per_author(data_directory, author_count)
    answers = nonstd.attribute(known["text"], known["author"], questioned["text"])
    columns = {
        "true_author": questioned["author"].tolist(),
        "top_candidate": [a.candidates[0].author if a.candidates else None for a in answers],
        "is_named": [answer.author is not None for answer in answers],
    }
    pd.DataFrame(columns).to_parquet(output_path)


def _split_one_text_per_author(
    data_directory: Path, author_count: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    posts = load_table(data_directory, "blog-large")
    posts = posts[posts["author"].isin(posts["author"].unique()[:author_count])]
    questioned = posts.groupby("author").sample(1, random_state=0)
    return posts.drop(questioned.index), questioned


def _score_nearest_centroid(known: pd.DataFrame, questioned: pd.DataFrame, features: str) -> float:
    """Return the accuracy of a TF-IDF nearest-centroid classifier."""
    vectorizer = TfidfVectorizer(sublinear_tf=True, min_df=2, **_CENTROID_FEATURES[features])
    rows = FeatureCounts(
        vectorizer.fit_transform(known["text"]), vectorizer.get_feature_names_out()
    )
    codes, names = pd.factorize(known["author"])
    centroids = normalize(rows.sum_by_group(codes, len(names)).matrix)
    nearest = (vectorizer.transform(questioned["text"]) @ centroids.T).toarray().argmax(axis=1)
    return float((names[nearest] == questioned["author"].to_numpy()).mean())


if __name__ == "__main__":
    parts = {
        "scan": measure_scan,
        "crossvalidation": fusion.measure_cross_validation_speed,
        "pairs": measure_all_pairs,
        "commands": measure_commands,
        "start": dashboard.measure_cold_start,
        "clicks": dashboard.measure_clicks,
        "large": dashboard.measure_large_case,
        "class": dashboard.measure_concurrent_sessions,
        "known": measure_training_sizes,
        "reports": measure_reports,
        "authors": measure_author_counts,
        "population": measure_population,
        "stream": measure_streaming_scan,
    }
    run_benchmark(__doc__, parts)
