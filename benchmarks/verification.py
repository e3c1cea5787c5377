"""Discrimination and calibration of the verifier, on authors outside its reference population."""

import time
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.corpora import group_texts_by_author, load_table
from benchmarks.harness import print_table, run_benchmark
from nonstd.corpus.chunking import TEXT_SEPARATOR, build_samples, estimate_word_count
from nonstd.corpus.duplicates import merge_groups_with_duplicates
from nonstd.scoring.calibration import compute_cllr
from nonstd.tasks.verification.results import VerificationResult
from nonstd.tasks.verification.verifier import Verifier

# The development set, which is excluded here: the first 500 bloggers in the order that this seed
# gives, the learners with these languages, and the journalists at even indices.
_BLOGGER_ORDER_SEED, _DEVELOPMENT_BLOGGER_COUNT = 0, 500
_DEVELOPMENT_LANGUAGES = ("French", "Spanish", "Japanese", "Greek", "Polish")
_MESSAGE_GENRES = ("sms", "irc", "mail")

type AuthorTexts = list[str]  # the last text is the questioned one
type Trial = tuple[bool, VerificationResult]  # True for a same-author trial


def measure_small_reference(data_directory: Path) -> None:
    """Verify one text with ten reference authors and a suspect, with up to three texts each."""
    genres = _load_genres(data_directory).items()
    rows = [_summarize_trials(name, _run_pool_trials(pools, 10, 3)) for name, pools in genres]
    print_table([*rows, _summarize_trials("Essays", _run_essay_trials(data_directory, 10))])


def measure_minimum_reference(data_directory: Path) -> None:
    """Verify with the minimum input: eight reference authors and a suspect, with one text each."""
    genres, names = _load_genres(data_directory), ("Bloggers", "Learners")
    print_table([_summarize_trials(name, _run_pool_trials(genres[name], 8, 1)) for name in names])


def measure_large_blog_reference(data_directory: Path) -> None:
    """Verify 300 bloggers with ten known posts, against 150 reference bloggers with 20 posts."""
    authors, start = _load_bloggers(data_directory), time.process_time()
    verifier = _fit_verifier(texts[:20] for texts in authors[:150])
    verifier.verify(authors[150][:10], authors[150][-1])
    setup_seconds = time.process_time() - start
    trials = list(_run_paired_trials(verifier, authors[150:450], 10))
    trial_seconds = (time.process_time() - start - setup_seconds) / len(trials)
    print_table([_summarize_trials("Bloggers", trials)])
    print(
        f"\nProcessor time: {setup_seconds:.0f} s to the first answer, "
        f"then {trial_seconds:.2f} s a case."
    )


def measure_large_essay_reference(data_directory: Path) -> None:
    print_table([_summarize_trials("Essays", _run_essay_trials(data_directory, 200))])


def measure_messages(data_directory: Path) -> None:
    """Verify 100 words of later messages against 700, with ten reference authors of that genre."""
    rows = []
    for genre in _MESSAGE_GENRES:
        authors, trials = group_texts_by_author(load_table(data_directory, genre)), []
        for start in range(0, len(authors), 5):
            verifier = _fit_verifier(authors[:start] + authors[start + 5 :])
            trials += _run_all_pairs(verifier, authors[start : start + 5])
        rows.append(_summarize_trials(genre, trials))
    print_table(rows)


def measure_shuffled_reference(data_directory: Path) -> None:
    """Verify with the author labels of the reference texts randomly permuted."""
    authors = _load_bloggers(data_directory)
    shuffled = np.random.default_rng(0).permutation(
        [t for texts in authors[:50] for t in texts[:6]]
    )
    verifier = _fit_verifier(np.reshape(shuffled, (50, 6)).tolist())
    trials = list(_run_paired_trials(verifier, authors[150:170], 10))
    print_table([_summarize_trials("Names shuffled", trials)])


def measure_genre_mismatch(data_directory: Path) -> None:
    """Count misleading ratios for each genre against a reference of each other genre."""
    genres = {
        genre: group_texts_by_author(load_table(data_directory, genre))
        for genre in (*_MESSAGE_GENRES, "news")
    }
    genres["blogs"] = _load_bloggers(data_directory)[:50]
    rows = []
    for reference_genre, authors in genres.items():
        verifier = _fit_verifier(authors)
        for case_genre in (genre for genre in genres if genre != reference_genre):
            row = {"Reference": reference_genre, "Case": case_genre}
            for name, use_controls in (("Others at 10 or more", False), ("With controls", True)):
                trials = _run_all_pairs(verifier, genres[case_genre][-5:], use_controls)
                count = sum(
                    (result.log10_lr or 0) >= 1 for is_same, result in trials if not is_same
                )
                row[name] = f"{count} of 20"
            rows.append(row)
    print_table(rows)


def _load_genres(data_directory: Path) -> dict[str, list[list[AuthorTexts]]]:
    """Map each genre to pools of authors. A trial's suspect and reference come from one pool."""
    tweets = [
        ["\n".join(texts[start : start + 10]) for start in (0, 10, 20, len(texts) - 10)]
        for texts in group_texts_by_author(load_table(data_directory, "tweets"), min_texts=40)
    ]
    answers = load_table(data_directory, "fce")
    answers = answers[~answers["native_language"].isin(_DEVELOPMENT_LANGUAGES)]
    learners = [group_texts_by_author(rows, 2) for _, rows in answers.groupby("native_language")]
    stories = load_table(data_directory, "fanfiction").query("role == 'known'")
    stories = stories.assign(author=stories["problem"] + stories["author"])
    return {
        "Bloggers": [_load_bloggers(data_directory)[:300]],
        "Tweets, ten to a text": [tweets],
        "Learners": [pool[:30] for pool in learners if len(pool) >= 30],
        "News": [group_texts_by_author(load_table(data_directory, "news"))[1::2]] * 4,
        "Fan fiction": [group_texts_by_author(stories)] * 2,
    }


def _load_bloggers(data_directory: Path) -> list[AuthorTexts]:
    """Return each blogger's posts in random order, ending with one of 100 words or more."""
    shuffled = load_table(data_directory, "blog-large").sample(frac=1, random_state=0)
    authors = group_texts_by_author(shuffled)
    order = np.random.default_rng(_BLOGGER_ORDER_SEED).permutation(len(authors))
    bloggers = []
    for posts in (authors[index] for index in order[_DEVELOPMENT_BLOGGER_COUNT:]):
        if questioned := next((post for post in posts if estimate_word_count(post) >= 100), None):
            bloggers.append([*(post for post in posts if post != questioned), questioned])
    return bloggers


def _fit_verifier(authors: Iterable[AuthorTexts]) -> Verifier:
    pairs = [(text, index) for index, texts in enumerate(authors) for text in texts]
    return Verifier().fit(*zip(*pairs, strict=True))


def _run_pool_trials(
    pools: list[list[AuthorTexts]], reference_count: int, max_texts: int
) -> list[Trial]:
    """Verify each pool in batches of 15 suspects, with a reference drawn from the remainder."""
    rng, trials = np.random.default_rng(0), list[Trial]()
    for pool in pools:
        authors = [pool[index] for index in rng.permutation(len(pool))]
        for start in range(0, len(authors) - 14, 15):
            remainder = authors[start + 15 :] + authors[:start]
            verifier = _fit_verifier(texts[:max_texts] for texts in remainder[:reference_count])
            trials += _run_paired_trials(verifier, authors[start : start + 15], max_texts)
    return trials


def _run_paired_trials(
    verifier: Verifier, authors: list[AuthorTexts], max_texts: int
) -> Iterator[Trial]:
    """For each suspect, question their own last text and the previous author's."""
    for index, suspect in enumerate(authors):
        for author in (suspect, authors[index - 1]):
            yield author is suspect, verifier.verify(suspect[:-1][:max_texts], author[-1])


def _run_essay_trials(data_directory: Path, reference_count: int) -> list[Trial]:
    """Cross-validate PAN 2014, with the other folds' known essays as each fold's reference."""
    known: defaultdict[str, list[str]] = defaultdict(list)
    questioned = {}
    with zipfile.ZipFile(data_directory / "pan14-essays.zip") as archive:
        truth = dict(map(str.split, archive.read("truth.txt").decode("utf-8-sig").splitlines()))
        for name in sorted(archive.namelist()):
            problem, _, file_name = name.partition("/")
            if file_name.startswith("known"):
                known[problem].append(archive.read(name).decode("utf-8-sig"))
            elif file_name == "unknown.txt":
                questioned[problem] = archive.read(name).decode("utf-8-sig")
    # PAN has no author labels, but problems that share a known essay have the same author.
    frame = pd.DataFrame(
        [(problem, text) for problem, texts in known.items() for text in texts],
        columns=["problem", "text"],
    )
    frame["author"] = merge_groups_with_duplicates(frame["text"], frame["problem"])
    rng, trials, is_small = np.random.default_rng(0), [], reference_count <= 10
    for _, fold in frame.groupby(frame["author"] % (10 if is_small else 5)):
        problems = fold["problem"].unique()
        # An essay that is questioned in one problem may be known in another.
        remainder = frame.drop(fold.index).drop_duplicates("text")
        is_questioned = remainder["text"].isin([questioned[problem] for problem in problems])
        authors = group_texts_by_author(remainder[~is_questioned])
        reference = (authors[index] for index in rng.permutation(len(authors))[:reference_count])
        verifier = _fit_verifier(texts[:3] if is_small else texts for texts in reference)
        trials += [
            (truth[problem] == "Y", verifier.verify(known[problem], questioned[problem]))
            for problem in problems
        ]
    return trials


def _run_all_pairs(
    verifier: Verifier, authors: list[AuthorTexts], use_controls: bool = False
) -> list[Trial]:
    """Verify 100 words of each author's second half against 700 of each author's first half."""
    first_halves = [texts[: len(texts) // 2] for texts in authors]
    trials = []
    for suspect_index, first_half in enumerate(first_halves):
        known = (build_samples(first_half, 700) or [first_half])[0]
        controls = [half for half in first_halves if use_controls and half is not first_half]
        for author_index, texts in enumerate(authors):
            questioned = TEXT_SEPARATOR.join(build_samples(texts[len(texts) // 2 :], 100)[0])
            result = verifier.verify(known, questioned, controls=controls)
            trials.append((author_index == suspect_index, result))
    return trials


def _summarize_trials(name: str, trials: Sequence[Trial]) -> dict[str, str]:
    """Return a table row of metrics. A withheld likelihood ratio counts as 1."""
    is_target = np.array([is_same for is_same, _ in trials])
    log10_lrs = np.array([result.log10_lr or 0 for _, result in trials])
    targets, impostors = log10_lrs[is_target], log10_lrs[~is_target]
    return {
        "Material": name,
        "Same + different": f"{len(targets)} + {len(impostors)}",
        "Withheld": f"{np.mean([result.log10_lr is None for _, result in trials]):.1%}",
        "AUC": f"{roc_auc_score(is_target, log10_lrs):.3f}",
        "Cllr": f"{compute_cllr(targets * np.log(10), impostors * np.log(10)):.3f}",
        "True writer at 1/10 or less": f"{np.mean(targets <= -1):.1%}",
        "Others at 10 or more": f"{np.mean(impostors >= 1):.1%}",
    }


if __name__ == "__main__":
    parts = {
        "ten-people": measure_small_reference,
        "one-text-each": measure_minimum_reference,
        "many-bloggers": measure_large_blog_reference,
        "many-essays": measure_large_essay_reference,
        "messages": measure_messages,
        "shuffled": measure_shuffled_reference,
        "wrong-kind": measure_genre_mismatch,
    }
    run_benchmark(__doc__, parts)
