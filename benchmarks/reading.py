"""Benchmarks of reading: processor time, duplicate recall, false positives, and size limits."""

import io
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import print_table, run_benchmark
from nonstd.corpus.checks import check_corpus
from nonstd.corpus.duplicates import find_duplicate_groups
from nonstd.corpus.loading import read, read_sources
from nonstd.reading.limits import DEFAULT_LIMITS, MAX_NESTING, MB
from nonstd.reading.sources import Source

# Linux only. A subprocess isolates the peak memory of one `read`, and limits it to 4 GB.
_READ_SCRIPT = """
import re, resource, sys, time
resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
from nonstd.corpus.loading import read
from nonstd.errors import InputError
start = time.process_time()
try:
    outcome = f"{len(read(sys.argv[1])):,} texts"
except InputError as error:
    outcome = re.search("limit of [^.]+|[0-9] deep at most|$", str(error))[0] or error
peak = int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) // 1024
print(outcome, f"{time.process_time() - start:.1f}", peak, sep="|")
"""


def benchmark_scaling(data_directory: Path) -> None:
    """Print the processor seconds for a tenth of the large blog sample and for all of it."""
    posts = pd.read_parquet(data_directory / "blog-large.parquet")
    check_corpus(read("demo"))  # imports the libraries before the timed calls
    table = pd.DataFrame(
        {"a tenth": _time_stages(posts[: len(posts) // 10]), "all": _time_stages(posts)}
    )
    table["ratio"] = table["all"] / table["a tenth"]
    rows = table.round(2).reset_index(names="processor seconds").to_dict("records")
    print_table([{str(column): value for column, value in row.items()} for row in rows])


def _time_stages(frame: pd.DataFrame) -> dict[str, float]:
    files = {
        "parquet": frame.to_parquet(),
        "csv": frame.to_csv(index=False).encode(),
        "jsonl": frame.to_json(orient="records", lines=True).encode(),
    }
    sources = {suffix: [Source(f"posts.{suffix}", data)] for suffix, data in files.items()}
    timings = {
        f"read {suffix}": _measure_processor_time(partial(read_sources, sources[suffix]))
        for suffix in files
    }
    corpus = read_sources(sources["parquet"]).corpus
    timings["find repeats"] = _measure_processor_time(
        partial(find_duplicate_groups, list(corpus.texts))
    )
    timings["all checks"] = _measure_processor_time(partial(check_corpus, corpus))
    return timings


def _measure_processor_time(function: Callable[[], object]) -> float:
    start = time.process_time()
    function()
    return time.process_time() - start


def benchmark_duplicate_recall(data_directory: Path) -> None:
    """Print the share of edited copies of 2,000 posts that are grouped with their originals."""
    texts = list(read(data_directory / "blog-large.parquet").texts)
    rng = random.Random(0)
    rows = rng.sample([row for row, text in enumerate(texts) if len(text.split()) >= 20], 2_000)
    results = []
    for share in (0.02, 0.05, 0.1, 0.2):
        copies = [_replace_words(texts[row], share, rng) for row in rows]
        groups = find_duplicate_groups(texts + copies)
        recall = np.mean(groups[rows] == groups[len(texts) :])
        results.append({"words replaced": f"{share:.0%}", "copies found": f"{recall:.1%}"})
    print_table(results)


def _replace_words(text: str, share: float, rng: random.Random) -> str:
    words = text.split()
    for index in rng.sample(range(len(words)), max(1, round(share * len(words)))):
        words[index] = f"edit{rng.randrange(10**6)}"
    return " ".join(words)


def benchmark_false_positives(data_directory: Path) -> None:
    """Count the single-author texts, one per file, that are rejected, warned about or trimmed."""
    rows = []
    for name in ("blog-groups", "fce", "news", "mail", "fanfiction"):
        texts = pd.read_parquet(data_directory / f"{name}.parquet")["text"]
        sources = [Source(f"{index}.txt", text.encode()) for index, text in enumerate(texts)]
        reports = read_sources(sources).summary.files
        rows.append(
            {
                "texts": name,
                "files": len(reports),
                "refused or divided": sum(report.text_count != 1 for report in reports),
                "remarked on": sum(bool(report.notes) for report in reports),
                "cut": sum(bool(report.trimmed_counts) for report in reports),
            }
        )
    print_table(rows)


def benchmark_limits(data_directory: Path) -> None:
    """Print the outcome, time and memory for 25 million words and for input at each limit."""
    rows = []
    columns = ("input", "outcome", "processor seconds", "peak MB")
    with tempfile.TemporaryDirectory() as directory:
        for title, name, data in _generate_large_inputs(data_directory):
            (path := Path(directory, name)).write_bytes(data)
            command = [sys.executable, "-c", _READ_SCRIPT, str(path)]
            values = subprocess.check_output(command, text=True).strip().split("|")
            rows.append(dict(zip(columns, (title, *values), strict=True)))
            path.unlink()
    print_table(rows)


def _generate_large_inputs(data_directory: Path) -> Iterator[tuple[str, str, bytes]]:
    """Yield the title, file name and content of every input."""
    posts = pd.read_parquet(data_directory / "blog-large.parquet", columns=["author", "text"])
    word_totals = np.tile([len(text.split()) for text in posts["text"]], 3).cumsum()
    posts = pd.concat([posts] * 3).head(int(word_totals.searchsorted(25_000_000)) + 1)
    limits = DEFAULT_LIMITS
    yield "25 million words, CSV", "a.csv", posts.to_csv(index=False).encode()
    yield "25 million words, Parquet", "a.parquet", posts.to_parquet()
    yield "501 MB of files", "a.csv", b"a" * int(limits.size + MB)
    yield "501 MB unpacked", "a.zip", _build_zip([("a.csv", b"a" * int(limits.unpacked_size + MB))])
    row = b"ab " * 341 + b"\n"  # 1,024 bytes
    yield "301 MB of text", "a.csv", b"text\n" + row * int(limits.text_size / 1024 + 1024)
    for file_count in (int(limits.files), int(limits.files) + 1):
        members = ((f"{index % 10}/{index}.txt", b"hi") for index in range(file_count))
        yield f"{file_count:,} files", "a.zip", _build_zip(members)
    for text_count in (int(limits.texts), int(limits.texts) + 1):
        yield f"{text_count:,} texts", "a.csv", b"author,text\n" + b"Ann,hi\n" * text_count
    nested = _build_zip([("a.txt", b"hi")])
    for _ in range(MAX_NESTING):
        nested = _build_zip([("a.zip", nested)])
    yield "zips 4 deep", "a.zip", nested


def _build_zip(members: Iterable[tuple[str, bytes]]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members:
            archive.writestr(name, data)
    return buffer.getvalue()


if __name__ == "__main__":
    run_benchmark(
        __doc__,
        {
            "growth": benchmark_scaling,
            "repeats": benchmark_duplicate_recall,
            "guard": benchmark_false_positives,
            "limits": benchmark_limits,
        },
    )
