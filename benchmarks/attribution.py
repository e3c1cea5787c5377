"""Open-set error rates of `attribute`, its rejection of unsuitable texts, and its evidence."""

import string
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.corpora import load_blog_groups, load_table
from benchmarks.harness import print_table, run_benchmark
from nonstd.corpus.chunking import estimate_word_count, truncate_words
from nonstd.evidence.ranking import TrainingSet
from nonstd.tasks.attribution.classifier import OpenSetClassifier
from nonstd.tasks.attribution.pipeline import attribute_questions
from nonstd.tasks.attribution.results import Outcome

_CANDIDATE_TEXT_COUNT, _IMPOSTOR_TEXT_COUNT = 80, 60  # questioned texts per problem, at scale 1


@dataclass(frozen=True)
class OpenSetProblem:
    """Tables of `author` and `text`. A questioned text's author may be absent from `known`."""

    known: pd.DataFrame
    questioned: pd.DataFrame
    texts_per_question: int = 1

    def build_questions(self) -> tuple[list[list[str]], list[str]]:
        """Return each question's texts, and its true author. Incomplete pools are dropped."""
        pool_indices = self.questioned.groupby("author").cumcount() // self.texts_per_question
        pools = self.questioned.groupby(["author", pool_indices])["text"].agg(list)
        pools = pools[pools.map(len) == self.texts_per_question]
        return pools.tolist(), pools.index.get_level_values("author").tolist()


def measure_error_rates(data_directory: Path) -> None:
    """Attribute candidates' and impostors' texts under each protocol."""
    protocols = build_protocols(data_directory).items()
    print_table(
        [summarize_outcomes(name, run_problems(generate())) for name, generate in protocols]
    )


def measure_unsuitable_texts(data_directory: Path) -> None:
    """Measure how often an author is named for other genres, nonsense and disguised essays."""
    rows = []
    for genre, problem in _generate_cross_genre_problems(data_directory):
        naming_rates = run_problems([problem]).groupby("true_author")["is_named"].mean()
        genre_rates = naming_rates.drop("nonsense")
        rates = {
            "Other kinds": genre_rates.mean(),
            "The worst": genre_rates.max(),
            "Nonsense": naming_rates["nonsense"],
        }
        rows.append({"Known": genre} | {title: f"{rate:.1%}" for title, rate in rates.items()})
    print_table(rows)
    outcomes = run_problems(_generate_disguise_problems(data_directory))
    print_table([summarize_outcomes("Disguised essays", outcomes)])


def measure_spliced_texts(data_directory: Path) -> None:
    """Compare the outcomes for two candidates' concatenated posts with those for single posts."""
    problems = list(islice(build_protocols(data_directory)["6 bloggers"](), 5))
    results = {
        "Spliced": run_problems(map(_splice_texts, problems)),
        "Single": run_problems(problems),
    }
    columns = {
        "More than one writer": "is_mixed",
        "Named": "is_named",
        "None of these": "is_rejected",
    }
    print_table(
        [
            {"Texts": name}
            | {title: f"{outcomes[key].mean():.1%}" for title, key in columns.items()}
            for name, outcomes in results.items()
        ]
    )


def measure_evidence_ablation(data_directory: Path) -> None:
    """Measure the drop in the top candidate's log-odds margin when five tokens are deleted."""
    margin_drops: dict[str, list[float]] = {"the five strongest": [], "five at random": []}
    rng = np.random.default_rng(0)
    for problem in islice(build_protocols(data_directory)["6 bloggers"](), 5):
        classifier, texts = fit_classifier(problem.known), problem.questioned["text"]
        for text in texts[texts.str.len().between(200, 2000)][:20]:
            evidence = classifier.explain(text)
            assert evidence
            columns = [
                classifier.class_names_.index(n) for n in (evidence.leader, evidence.runner_up)
            ]
            strongest = sorted(evidence.shades, key=lambda highlight: -highlight.weight)[:5]
            ablated = text
            for highlight in sorted(strongest, key=lambda highlight: -highlight.start):
                ablated = ablated[: highlight.start].removesuffix(" ") + ablated[highlight.end :]
            words = text.split(" ")
            deleted = set(rng.choice(len(words), 5, replace=False))
            control = " ".join(word for index, word in enumerate(words) if index not in deleted)
            scores = classifier.score_questions([[text], [ablated], [control]])
            margins = scores[:, columns] @ [1, -1]
            for drops, margin in zip(margin_drops.values(), margins[1:], strict=True):
                drops.append(margins[0] - margin)
    print_table(
        [
            {"Taken out": name, "Texts": len(drops), "Mean fall": f"{np.mean(drops):.2f}"}
            for name, drops in margin_drops.items()
        ]
    )


def fit_classifier(known: pd.DataFrame) -> OpenSetClassifier:
    return OpenSetClassifier().fit(TrainingSet.from_texts(known["text"], known["author"]))


def run_problems(problems: Iterable[OpenSetProblem]) -> pd.DataFrame:
    """Attribute every question, and return one row of outcome flags per question."""
    rows = []
    for problem in problems:
        questions, true_authors = problem.build_questions()
        candidates = set(problem.known["author"])
        answers = attribute_questions(fit_classifier(problem.known), questions)
        rows += [
            {
                "true_author": true_author,
                "is_impostor": true_author not in candidates,
                "is_named": answer.author is not None,
                "is_top_ranked": any(top.author == true_author for top in answer.candidates[:1]),
                "is_mixed": answer.outcome is Outcome.MORE_THAN_ONE_WRITER,
                "is_rejected": answer.outcome is Outcome.NONE_OF_THESE,
            }
            for answer, true_author in zip(answers, true_authors, strict=True)
        ]
    return pd.DataFrame(rows)


def summarize_outcomes(title: str, outcomes: pd.DataFrame) -> dict[str, str]:
    """Return a table row of rates from the result of `run_problems`."""
    targets, impostors = outcomes[~outcomes["is_impostor"]], outcomes[outcomes["is_impostor"]]
    columns = {
        "Their texts: named rightly": targets["is_named"] & targets["is_top_ranked"],
        "named wrongly": targets["is_named"] & ~targets["is_top_ranked"],
        '"none of these"': targets["is_rejected"],
        "Strangers' texts: named": impostors["is_named"],
        'told "none of these"': impostors["is_rejected"],
    }
    return {"Candidates": title} | {
        name: f"{flags.mean():.1%}" if len(flags) else "" for name, flags in columns.items()
    }


def build_protocols(data_directory: Path) -> dict[str, Callable[[], Iterator[OpenSetProblem]]]:
    """Map each protocol's title to a generator of its problems.

    The first 10 blog groups and the first 36 tweet authors are the development set, and are unused.
    """
    groups = [_sort_by_date(group) for group in load_blog_groups(data_directory, 6)][10:20]
    impostor_groups = [*groups[1:], groups[0]]

    def generate_blog_problems(
        split: Callable[..., OpenSetProblem] = _split_chronologically, author_count: int = 6
    ) -> Iterator[OpenSetProblem]:
        for group, impostors in zip(groups, impostor_groups, strict=True):
            for names in np.unique(group["author"]).reshape(-1, author_count):
                yield split(group[group["author"].isin(names)], impostors, author_count / 6)

    def generate_problems(
        name: str, author_offsets: Iterable[int], scale: float = 2
    ) -> Iterator[OpenSetProblem]:
        texts = load_table(data_directory, name)
        authors = np.sort(texts["author"].unique())
        for offset in author_offsets:
            is_candidate = texts["author"].isin(authors[offset : offset + 6])
            yield _split_chronologically(texts[is_candidate], texts[~is_candidate], scale)

    def generate_pooled_problems() -> Iterator[OpenSetProblem]:
        texts = load_table(data_directory, "sms")
        is_candidate = texts["author"].isin(texts["author"].unique()[:6])
        problem = _split_chronologically(texts[is_candidate], texts[~is_candidate], 10)
        yield replace(problem, texts_per_question=10)

    return {
        "6 bloggers": lambda: generate_blog_problems(_split_randomly),
        "2 bloggers": lambda: generate_blog_problems(_split_randomly, 2),
        "6 bloggers, later posts": generate_blog_problems,
        "6 in mail, later": lambda: generate_problems("mail", (0, 5, 9)),
        "6 in tweets, later": lambda: generate_problems("tweets", range(100, 136, 6), 1),
        "6 in SMS, later": lambda: generate_problems("sms", (0, 5, 9)),
        "6 in IRC, later": lambda: generate_problems("irc", (0, 5, 9)),
        "Fan fiction, other topics": lambda: _generate_fan_fiction_problems(data_directory),
        "6 journalists, later": lambda: generate_problems("news", (20, 26, 32), 0.5),
        "6 bloggers, 3 known posts each": lambda: (
            replace(problem, known=problem.known.groupby("author").head(3))
            for problem in generate_blog_problems()
        ),
        "6 bloggers, cut to 20 words": lambda: (
            _truncate_questions(problem, 20) for problem in generate_blog_problems()
        ),
        "6 in SMS, 10 pooled": generate_pooled_problems,
    }


def _split_chronologically(
    candidates: pd.DataFrame, impostors: pd.DataFrame, scale: float
) -> OpenSetProblem:
    """Train on each candidate's first half, and question their last quarter."""
    by_author = candidates.groupby("author")
    positions = by_author.cumcount() / by_author["text"].transform("size")
    return _sample_problem(
        candidates[positions < 0.5], candidates[positions >= 0.75], impostors, scale
    )


def _split_randomly(
    candidates: pd.DataFrame, impostors: pd.DataFrame, scale: float
) -> OpenSetProblem:
    """Question a random quarter of each candidate's texts, and train on the remainder."""
    targets = candidates.groupby("author").sample(frac=0.25, random_state=0)
    return _sample_problem(candidates.drop(targets.index), targets, impostors, scale)


def _sample_problem(
    known: pd.DataFrame, targets: pd.DataFrame, impostors: pd.DataFrame, scale: float
) -> OpenSetProblem:
    samples = [
        texts.sample(min(len(texts), round(count * scale)), random_state=0).sort_index()
        for texts, count in ((targets, _CANDIDATE_TEXT_COUNT), (impostors, _IMPOSTOR_TEXT_COUNT))
    ]
    return OpenSetProblem(known, pd.concat(samples, ignore_index=True))


def _truncate_questions(problem: OpenSetProblem, word_count: int) -> OpenSetProblem:
    texts = [truncate_words(text, word_count) for text in problem.questioned["text"]]
    return replace(problem, questioned=problem.questioned.assign(text=texts))


def _splice_texts(problem: OpenSetProblem) -> OpenSetProblem:
    """Concatenate pairs of questioned texts of 50 words or more by two different candidates."""
    targets = problem.questioned[problem.questioned["author"].isin(problem.known["author"])]
    first = targets[targets["text"].map(estimate_word_count) >= 50].reset_index(drop=True)
    second = first.sample(frac=1, random_state=0).reset_index(drop=True)
    spliced = first.assign(text=first["text"] + " " + second["text"])
    return replace(problem, questioned=spliced[first["author"] != second["author"]].head(25))


def _generate_fan_fiction_problems(data_directory: Path) -> Iterator[OpenSetProblem]:
    for _, texts in load_table(data_directory, "fanfiction").groupby("problem"):
        is_known = texts["role"] == "known"
        questioned = texts[~is_known].fillna({"author": ""})
        sample = questioned.sample(min(len(questioned), 100), random_state=0)
        yield OpenSetProblem(texts[is_known], sample)


def _generate_disguise_problems(data_directory: Path) -> Iterator[OpenSetProblem]:
    """Question obfuscated and imitative essays, with five or six candidates per problem."""
    essays = load_table(data_directory, "disguise")
    for names in np.array_split(np.unique(essays["author"]), 4):
        texts = essays[essays["author"].isin(names)]
        is_natural = texts["manner"] == "natural"
        yield OpenSetProblem(texts[is_natural], texts[~is_natural])


def _generate_cross_genre_problems(data_directory: Path) -> Iterator[tuple[str, OpenSetProblem]]:
    """For six authors of each genre, question the other genres. Their `author` is the genre."""
    genres = ("blog-groups", "mail", "tweets", "sms", "irc", "news", "fanfiction")
    tables = {genre: load_table(data_directory, genre).dropna(subset="author") for genre in genres}
    samples = [texts.sample(30, random_state=0).assign(author=g) for g, texts in tables.items()]
    nonsense = pd.DataFrame({"author": "nonsense", "text": _generate_nonsense(data_directory)})
    questioned = pd.concat([*samples, nonsense])
    for genre, texts in tables.items():
        known = texts[texts["author"].isin(texts["author"].unique()[:6])].groupby("author").head(60)
        # Questions of the known genre are dropped, since they may be by a candidate.
        yield genre, OpenSetProblem(known, questioned[questioned["author"] != genre])


def _generate_nonsense(data_directory: Path) -> list[str]:
    rng, words = np.random.default_rng(0), (data_directory / "moby-words.txt").read_text().split()
    letters = np.array(list(string.ascii_lowercase))
    return [
        text
        for size in (6, 20, 60, 300)
        for text in (
            " ".join(map("".join, rng.choice(letters, (size, 5)))),
            ", ".join(map(str, range(1, size + 1))),
            " ".join(words[index] for index in rng.integers(len(words), size=size)),
            "lol " * size,
            " ".join(rng.choice(["!!!", "...", ":)", "??", "--"], size)),
        )
    ]


def _sort_by_date(posts: pd.DataFrame) -> pd.DataFrame:
    dates = pd.to_datetime(posts["date"], format="%d,%B,%Y", errors="coerce").ffill()
    return posts.iloc[np.argsort(dates.to_numpy(), kind="stable")].reset_index(drop=True)


if __name__ == "__main__":
    parts = {
        "answers": measure_error_rates,
        "unfit": measure_unsuitable_texts,
        "splices": measure_spliced_texts,
        "evidence": measure_evidence_ablation,
    }
    run_benchmark(__doc__, parts)
