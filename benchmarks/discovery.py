"""Accuracy and speed of clustering, account linking and segmentation."""

import resource
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, pair_confusion_matrix

import nonstd
from benchmarks.corpora import group_texts_by_author, load_table
from benchmarks.harness import print_table, run_benchmark
from nonstd.corpus.chunking import TEXT_SEPARATOR, estimate_word_count, truncate_words
from nonstd.tasks.clustering.results import ClusteringResult

type TextsByAuthor = list[list[str]]

_SEED = 0


def measure_clustering(data_directory: Path) -> None:
    """Cluster blog posts, mail and PAN 2017, and null sets with one author or one text each."""
    rng, bloggers = np.random.default_rng(_SEED), _load_authors(data_directory, "blog-large", 50)
    pan_problems = load_table(data_directory, "pan17-clustering").groupby("problem")
    senders, learners = (
        _load_authors(data_directory, "mail", 30),
        _load_authors(data_directory, "fce"),
    )

    def sample_problems(
        authors: TextsByAuthor, author_counts: Sequence[int], texts_per_author: int
    ) -> list[tuple[list[str], np.ndarray]]:
        return [_sample_texts(authors, count, texts_per_author, rng) for count in author_counts]

    protocols = {
        "Ten posts from each of 2, 4 or 6 bloggers": sample_problems(bloggers, (2, 4, 6) * 40, 10),
        "PAN 2017 paragraphs": [(list(rows["text"]), rows["author"]) for _, rows in pan_problems],
        "Eight mails from each of 4 people": sample_problems(senders, [4] * 20, 8),
        "Twelve posts by one blogger": sample_problems(bloggers, [1] * 20, 12),
        "One post from each of 20 bloggers": sample_problems(bloggers, [20] * 20, 1),
        "One exam answer from each of 20": sample_problems(learners, [20] * 20, 1),
    }
    pair_rows, score_rows, precisions = [], [], defaultdict(list)
    for name, problems in protocols.items():
        metrics = []
        for texts, authors in problems:
            result, true_labels = nonstd.cluster(texts), pd.factorize(np.asarray(authors))[0]
            metrics.append(
                (
                    adjusted_rand_score(true_labels, result.labels),
                    compute_bcubed(true_labels, result.labels),
                    abs(len(set(result.labels)) - len(set(true_labels))) <= 1,
                    *pair_confusion_matrix(true_labels, result.labels).ravel(),
                )
            )
            for firmness, precision in _compute_group_precisions(result, true_labels):
                precisions[name, firmness].append(precision)
        rand_index, bcubed, count_accuracy, tn, fp, fn, tp = np.mean(metrics, axis=0)
        pair_rows.append(
            {
                "Texts": name,
                "Trials": len(problems),
                "One writer's pairs put together": _format_rate(tp, tp + fn),
                "Different writers' pairs put together": _format_rate(fp, fp + tn),
                "Writers counted to within one": f"{count_accuracy:.0%}",
            }
        )
        score_rows.append(
            {"Texts": name, "Adjusted Rand": f"{rand_index:.2f}", "BCubed F": f"{bcubed:.2f}"}
        )
    print_table(pair_rows)
    print_table(score_rows[:2])
    print_table(
        [
            {"Texts": name, "Firmness": firmness}
            | {"Groups": len(values), "True pairs": f"{np.mean(values):.0%}"}
            for (name, firmness), values in precisions.items()
        ]
    )


def measure_linking(data_directory: Path) -> None:
    """Link sets of accounts in which some authors' earlier and later halves are two accounts."""
    rng = np.random.default_rng(_SEED)
    bloggers, tweeters, sms, irc, mail, news = (
        _load_authors(data_directory, name)
        for name in ("blog-large", "tweets", "sms", "irc", "mail", "news")
    )
    rows = []
    for name, authors, author_count, split_count, trial_count in (
        ("50 bloggers", bloggers, 50, 5, 6),
        ("50 people's tweets", tweeters, 50, 5, 24),
        ("8 people's tweets", tweeters, 8, 1, 25),
        ("15 SMS senders and 15 IRC nicks", sms + irc, 30, 10, 3),
        ("15 mailboxes", mail, 15, 3, 4),
        ("50 journalists", news, 50, 5, 1),
    ):
        true_positives = link_count = 0
        for _ in range(trial_count):
            texts, accounts = [], []
            for rank, author_index in enumerate(rng.permutation(len(authors))[:author_count]):
                count = len(authors[author_index])
                texts += authors[author_index]
                accounts += [
                    (rank, rank < split_count and 2 * row >= count) for row in range(count)
                ]
            links = nonstd.link(texts, accounts).to_frame().query("linked")
            true_positives += sum(a[0] == b[0] for a, b in zip(links["a"], links["b"], strict=True))
            link_count += len(links)
        rows.append(
            {
                "Crowd": name,
                "Crowds": trial_count,
                "Second accounts in each": split_count,
                "Found": f"{true_positives / split_count / trial_count:.0%}",
                "False links a crowd": f"{(link_count - true_positives) / trial_count:.2f}",
            }
        )
    print_table(rows)


def measure_segmentation(data_directory: Path) -> None:
    """Segment sequences with one change of author, and single-author ones of the same length."""
    rng = np.random.default_rng(_SEED)
    posts = [
        [truncate_words(text, 200) for text in texts]
        for texts in _load_authors(data_directory, "blog-groups", 100)
    ]
    rows = []
    # A tolerance of 0 messages marks the document protocol, whose tolerance is 200 characters.
    for name, authors, lengths, tolerance, trial_count in (
        ("100 + 20 text messages", _load_authors(data_directory, "sms"), (100, 20), 3, 150),
        ("60 + 20 tweets", _load_authors(data_directory, "tweets"), (60, 20), 3, 150),
        ("20 + 6 blog posts", _load_authors(data_directory, "blog-large"), (20, 6), 1, 150),
        ("100 + 20 chat lines", _load_authors(data_directory, "irc"), (100, 20), 3, 30),
        ("40 + 10 mails", _load_authors(data_directory, "mail"), (40, 10), 3, 25),
        ("A document of 3 + 3 posts", posts, (3, 3), 0, 50),
    ):
        hit_count = false_alarm_count = 0
        for _ in range(trial_count):
            first, second = _sample_runs(authors, lengths, rng)
            (control,) = _sample_runs(authors, [sum(lengths)], rng)
            if tolerance:
                boundaries, expected = nonstd.segment(first + second).boundaries, len(first)
            else:
                # Joined by spaces, so that no paragraph break reveals the true boundary.
                boundaries = nonstd.segment(" ".join(first + second).replace("\n", " ")).boundaries
                expected, control = len(" ".join(first)) + 1, TEXT_SEPARATOR.join(control)
            hit_count += len(boundaries) == 1 and abs(boundaries[0] - expected) <= (
                tolerance or 200
            )
            false_alarm_count += bool(nonstd.segment(control).boundaries)
        rows.append(
            {
                "History": name,
                "Trials": trial_count,
                "One change, rightly placed": f"{hit_count / trial_count:.0%}",
                "Alarms for one writer": f"{false_alarm_count / trial_count:.0%}",
            }
        )
    print_table(rows)


def measure_speed(data_directory: Path) -> None:
    """Time each task. Peak memory is cumulative for this process, and includes the corpora."""
    posts = load_table(data_directory, "blog-large")
    by_author = posts.groupby("author")
    is_first_half = by_author.cumcount() < by_author["text"].transform("size") / 2
    accounts = (posts["author"] + is_first_half.astype(str)).tolist()
    texts = posts["text"].tolist()
    tables = [load_table(data_directory, name) for name in ("tweets", "sms", "irc")]
    messages = pd.concat(tables)["text"].tolist()
    jobs: dict[str, Callable[[], object]] = {
        "20,000 messages segmented": lambda: nonstd.segment(messages[:20_000]),
        "2,000 posts grouped": lambda: nonstd.cluster(texts[::5][:2_000]),
        "2,000 accounts (11.9 M words) linked": lambda: nonstd.link(texts, accounts),
    }
    rows = []
    for name, job in jobs.items():
        wall_start, cpu_start = time.perf_counter(), time.process_time()
        job()
        rows.append(
            {"Job": name, "Seconds": f"{time.perf_counter() - wall_start:.1f}"}
            | {"Processor seconds": f"{time.process_time() - cpu_start:.1f}"}
            | {"Peak GB": f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f}"}
        )
    print_table(rows)


def compute_bcubed(true_labels: np.ndarray, labels: np.ndarray) -> float:
    """Return the BCubed F-score of a clustering, from 0 to 1 (perfect)."""
    same_author, same_cluster = true_labels == true_labels[:, None], labels == labels[:, None]
    correct_counts = (same_author & same_cluster).sum(axis=1)
    precision = np.mean(correct_counts / same_cluster.sum(axis=1))
    recall = np.mean(correct_counts / same_author.sum(axis=1))
    return float(2 * precision * recall / (precision + recall))


def _format_rate(count: float, total: float) -> str:
    return f"{count / total:.0%}" if total else "-"


def _load_authors(data_directory: Path, name: str, min_words: int = 0) -> TextsByAuthor:
    texts = load_table(data_directory, name)
    if min_words:
        texts = texts[texts["text"].map(estimate_word_count) >= min_words]
    return group_texts_by_author(texts)


def _sample_texts(
    authors: TextsByAuthor, author_count: int, texts_per_author: int, rng: np.random.Generator
) -> tuple[list[str], np.ndarray]:
    """Return random texts of random authors, and each text's author index."""
    eligible = [index for index, texts in enumerate(authors) if len(texts) >= texts_per_author]
    indices = rng.choice(eligible, author_count, replace=False)
    texts = [
        authors[index][row]
        for index in indices
        for row in rng.permutation(len(authors[index]))[:texts_per_author]
    ]
    return texts, np.repeat(indices, texts_per_author)


def _sample_runs(
    authors: TextsByAuthor, lengths: Sequence[int], rng: np.random.Generator
) -> TextsByAuthor:
    """Return one run of consecutive texts for each of `lengths`, by distinct authors."""
    remaining, runs = rng.permutation(len(authors)).tolist(), []
    for length in lengths:
        author_index = next(index for index in remaining if len(authors[index]) >= length)
        remaining.remove(author_index)
        start = rng.integers(len(authors[author_index]) - length + 1)
        runs.append(authors[author_index][start : start + length])
    return runs


def _compute_group_precisions(
    result: ClusteringResult, true_labels: np.ndarray
) -> Iterator[tuple[str, float]]:
    """Yield each group's firmness, and the fraction of its pairs that have the same author."""
    for group in result.groups:
        sizes, count = np.bincount(true_labels[list(group.rows)]), len(group.rows)
        yield group.firmness, (sizes * (sizes - 1)).sum() / (count * (count - 1))


if __name__ == "__main__":
    parts = {
        "groups": measure_clustering,
        "links": measure_linking,
        "changes": measure_segmentation,
        "speed": measure_speed,
    }
    run_benchmark(__doc__, parts)
