"""Link accounts, detect reposts, explain a link, and validate linking on the case's accounts."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from nonstd.corpus.batch import Batch, validate_labels
from nonstd.corpus.chunking import TEXT_SEPARATOR, estimate_word_count
from nonstd.corpus.corpus import Corpus
from nonstd.corpus.duplicates import MIN_MATCH_WORDS, find_duplicate_groups
from nonstd.detection.settings import Settings
from nonstd.errors import InputError
from nonstd.evidence.highlighting import build_evidence
from nonstd.progress import track_progress
from nonstd.scoring.embedding import embed_in_parallel
from nonstd.scoring.parameters import load_parameters
from nonstd.scoring.sampling import extract_uncopied_prefixes, require_at_most, select_sample_texts
from nonstd.tasks.findings import FindingExplanation, build_text_index, is_mostly_nonsense
from nonstd.tasks.linking.candidates import (
    AccountProducts,
    build_link_calibrator,
    find_candidate_pairs,
)
from nonstd.tasks.linking.results import LinkingResult, LinkingWarning, Repost, SplitHalfValidation

MIN_ACCOUNTS, MAX_ACCOUNTS, _MAX_TEXTS = 4, 3_000, 500_000
MIN_ACCOUNT_WORDS, _MAX_ACCOUNT_WORDS, MAX_TEXT_WORDS = 40, 4_000, 300
_MIN_ACCOUNTS_WITHOUT_WARNING = 8
_MAX_HIGHLIGHTED_CHARACTERS = 20_000

# A repost needs this many copies that make up this fraction of the account. Unrelated authors share
# short messages by chance, so those count only if they are most of it.
_MIN_LONG_COPIES, _MIN_LONG_COPY_FRACTION = 3, 0.1
_MIN_SHORT_COPIES, _MIN_SHORT_COPY_FRACTION = 5, 0.5
# Without dates, the source needs this many times the other account's number of unique texts.
_MIN_SOURCE_RATIO = 1.5

_MAX_VALIDATION_ACCOUNTS, _MAX_SPLIT_ACCOUNTS = 50, 10
# Only this fraction of the accounts is split in one run, since few real users have two accounts.
_SPLIT_FRACTION = 0.2


def link(
    texts: Iterable[str],
    accounts: Iterable[Any],
    *,
    dates: Iterable[Any] | None = None,
    settings: Settings | None = None,
) -> LinkingResult:
    """Find the pairs of accounts that may share an author, and the accounts that repost others.

    Copied text is removed, and up to 4,000 words are sampled evenly from each account.
    `nonstd.tasks.linking.candidates` describes how a pair is scored.

    Parameters
    ----------
    texts, accounts
        One account for each text; a text without one is ignored. Linking needs from 4 to 3,000
        accounts with 40 words each. They may be of several genres, such as chat and mail.
    dates
        Datetimes or ISO 8601 strings, which distinguish a repost from its original.
    settings
        The detector's word list, categories and rulings.

    Returns
    -------
    LinkingResult
        `to_frame()` lists the candidate pairs by descending score.

    Examples
    --------
    >>> import nonstd
    >>> posts = nonstd.read("demo-accounts")
    >>> result = nonstd.link(posts.texts, posts.authors)
    >>> result.link_count, result.a[0], result.b[0]
    (1, 'PrizeMarrows', 'happy_customer_77')
    >>> [(repost.account, repost.source) for repost in result.reposts]
    [('garden_tips_daily', 'soil_nerd')]
    """
    batch = Batch.of(texts)
    codes, names = pd.factorize(validate_labels(accounts, len(batch), "accounts"))
    times = None if dates is None else validate_labels(dates, len(batch), "dates")
    require_at_most(len(names), MAX_ACCOUNTS, "accounts", "Leave out those with the least text.")
    require_at_most(len(batch), _MAX_TEXTS, "texts", "A few hundred for each account are enough.")
    if not len(names):
        raise _build_account_count_error(0)
    reposts, is_duplicate = _find_reposts(batch, codes, names, times)
    sample, sample_codes = select_sample_texts(
        batch, np.where(is_duplicate, -1, codes), MAX_TEXT_WORDS, _MAX_ACCOUNT_WORDS
    )
    sampled_accounts, sample_codes = np.unique(sample_codes, return_inverse=True)
    prefixes = extract_uncopied_prefixes(sample, MAX_TEXT_WORDS)
    embeddings = embed_in_parallel(prefixes, settings, sample_codes)
    rows = np.flatnonzero(embeddings.word_counts >= MIN_ACCOUNT_WORDS)
    compared = names[sampled_accounts[rows]]
    reported = {*compared, *(repost.account for repost in reposts)}
    too_short = tuple(name for name in names if name not in reported)
    if len(compared) < MIN_ACCOUNTS:
        if not reposts:
            raise _build_account_count_error(len(compared))
        return LinkingResult((), (), np.zeros(0), len(compared), reposts, too_short)

    calibrator = build_link_calibrator(load_parameters("links"))
    pairs = find_candidate_pairs(AccountProducts.from_embeddings(embeddings)[rows])
    scores = (pairs.compute_log_odds(calibrator) - calibrator.threshold) / np.log(10)
    order = np.argsort(-scores, kind="stable")
    a, b = (tuple(compared[side[order]]) for side in (pairs.a, pairs.b))
    warnings = [LinkingWarning.NOT_PROSE] if is_mostly_nonsense(sample) else []
    if len(compared) < _MIN_ACCOUNTS_WITHOUT_WARNING:
        warnings.append(LinkingWarning.FEW_ACCOUNTS)
    return LinkingResult(a, b, scores[order], len(compared), reposts, too_short, tuple(warnings))


def link_corpus(corpus: Corpus, settings: Settings | None = None) -> LinkingResult:
    """Run `link` with the corpus's authors as the accounts, and its dates if it has any."""
    dates = corpus.column("date") if "date" in corpus.columns else None
    return link(corpus.texts, corpus.authors, dates=dates, settings=settings)


def explain_link(
    corpus: Corpus, result: LinkingResult, pair_index: int, settings: Settings | None = None
) -> FindingExplanation:
    """Highlight in account `b`'s texts the habits that it shares with `a` and not with the others.

    The comparison is asymmetric, so it takes its direction from the pair as `result` lists it.
    """
    a, b = result.a[pair_index], result.b[pair_index]
    is_a, is_b = corpus.authors == a, corpus.authors == b
    questioned = build_text_index(
        b, corpus, np.flatnonzero(is_b), settings, _MAX_HIGHLIGHTED_CHARACTERS
    )
    evidence = build_evidence(
        questioned,
        build_text_index(a, corpus, np.flatnonzero(is_a), settings),
        build_text_index("the other accounts", corpus, np.flatnonzero(~is_a & ~is_b), settings),
    )
    text = TEXT_SEPARATOR.join(questioned.texts)
    return FindingExplanation(evidence.habits_for, evidence, text, tuple(questioned.ids))


def validate_split_half(corpus: Corpus, settings: Settings | None = None) -> SplitHalfValidation:
    """Split some accounts into an earlier and a later half, and count how many `link` rejoins.

    The corpus's authors are the accounts, and its texts must be in chronological order.
    """
    table = corpus.to_frame().dropna(subset="author")
    table = table.assign(author=pd.factorize(table["author"], sort=True)[0])
    table = table[table["author"] % (table["author"].max() // _MAX_VALIDATION_ACCOUNTS + 1) == 0]
    sizes = table["author"].value_counts().sort_index()
    is_later = 2 * table.groupby("author").cumcount() >= table["author"].map(sizes)
    splittable = sizes.index[sizes > 1][:_MAX_SPLIT_ACCOUNTS]
    step = int(np.ceil(_SPLIT_FRACTION * len(sizes)))
    starts = range(0, len(splittable) * (len(sizes) >= MIN_ACCOUNTS), step)
    tested_count = linked_count = 0
    for start in track_progress(starts, "Trying the accounts' halves", len(starts)):
        split_accounts = splittable[start : start + step]
        # Account n becomes 2n, and its later half 2n + 1 if it is split.
        accounts = 2 * table["author"] + (is_later & table["author"].isin(split_accounts))
        try:
            result = link(table["text"], accounts, settings=settings)
        except InputError:  # too few of these accounts have enough text
            continue
        halves = [2 * split_accounts, 2 * split_accounts + 1]
        tested_count += int(np.isin(halves, [*result.a, *result.b]).all(axis=0).sum())
        links = result.to_frame().query("linked")
        linked_count += int((links["a"] // 2 == links["b"] // 2).sum())
    return SplitHalfValidation(tested_count, linked_count)


def _find_reposts(
    batch: Batch, codes: np.ndarray, names: np.ndarray, dates: np.ndarray | None
) -> tuple[tuple[Repost, ...], np.ndarray]:
    """Return the reposts by descending copy count, and a mask of the texts that are duplicates.

    The original is the earliest by date. If the dates do not decide, it is the one in the account
    with the most unique texts, and then the first in the input. The code -1 means no account.
    """
    table = pd.DataFrame({"account": codes, "group": find_duplicate_groups(batch)})
    date_values = pd.Series(dates, table.index, object)
    table["time"] = pd.to_datetime(date_values, format="ISO8601", errors="coerce", utc=True)
    table = table[codes >= 0]
    # An undated copy might be the earliest, so a group's dates count only if it has all of them.
    is_fully_dated = table["time"].notna().groupby(table["group"]).transform("all")
    is_unique = table.groupby("group")["account"].transform("nunique") == 1
    unique_counts = np.bincount(table["account"], is_unique)
    table = table.assign(
        time=table["time"].where(is_fully_dated),
        unique_count=unique_counts[table["account"]],
        row=table.index,
    )
    table = table.sort_values(["time", "unique_count", "row"], ascending=[True, False, True])
    originals = table.drop_duplicates("group").set_index("group").add_prefix("source_")
    table = table.join(originals, on="group").sort_index()
    is_duplicate = np.isin(np.arange(len(batch)), table.index[table["row"] != table["source_row"]])

    copies = table[table["account"] != table["source_account"]]
    distinct_counts = table.groupby("account")["group"].nunique().to_numpy()
    text_counts = np.bincount(table["account"])
    distinct_copies = copies.drop_duplicates(["account", "group"])
    is_long = [estimate_word_count(batch[row]) >= MIN_MATCH_WORDS for row in distinct_copies["row"]]
    by_pair = distinct_copies.assign(is_long=is_long).groupby(["account", "source_account"])
    pairs = by_pair["is_long"].agg(copy_count="size", long_count="sum")
    fractions = pairs["copy_count"] / distinct_counts[pairs.index.get_level_values(0)]
    is_repost = (pairs["long_count"] >= _MIN_LONG_COPIES) & (fractions >= _MIN_LONG_COPY_FRACTION)
    has_enough_copies = (pairs["copy_count"] >= _MIN_SHORT_COPIES) | (pairs["long_count"] > 0)
    is_repost |= has_enough_copies & (fractions >= _MIN_SHORT_COPY_FRACTION)
    copies_by_pair, reposts = copies.groupby(["account", "source_account"]), []
    for account, source in pairs.index[is_repost]:
        pair_copies = copies_by_pair.get_group((account, source))
        is_later = (pair_copies["time"] > pair_copies["source_time"]).mean() > 0.5
        is_smaller = unique_counts[source] > _MIN_SOURCE_RATIO * unique_counts[account] + 1
        reposts.append(
            Repost(
                names[account],
                names[source],
                tuple(pair_copies["row"].tolist()),
                tuple(pair_copies["source_row"].tolist()),
                int(text_counts[account]),
                bool(is_later or is_smaller),
            )
        )
    return tuple(sorted(reposts, key=lambda repost: -len(repost.rows))), is_duplicate


def _build_account_count_error(count: int) -> InputError:
    return InputError(
        f"Linking needs at least {MIN_ACCOUNTS} accounts with {MIN_ACCOUNT_WORDS} words each, to "
        f"measure how similar different people are, but there {'is' if count == 1 else 'are'} "
        f"{count}."
    )
