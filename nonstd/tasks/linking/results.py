"""The results of linking, and their sentences. They hold account names: render them as text."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from nonstd.errors import InputError
from nonstd.formatting import format_count
from nonstd.scoring.calibration import grade_margin
from nonstd.tasks.findings import CLEARS_NOBODY, NOT_PROSE_WARNING, TOO_LITTLE_TEXT


class LinkingWarning(StrEnum):
    NOT_PROSE = NOT_PROSE_WARNING
    FEW_ACCOUNTS = "So few accounts show little of how alike strangers are. Add others."


@dataclass(frozen=True)
class Repost:
    """An account that contains another's messages. This shows copying, not a shared author."""

    account: Any
    source: Any
    rows: tuple[int, ...]  # of the account's copies
    originals: tuple[int, ...]  # the row of each copy's original
    text_count: int  # of the account
    direction_known: bool  # from the dates, or because the source has many more original texts

    @property
    def sentence(self) -> str:
        fraction = f"{len(self.rows):,} of its {format_count(self.text_count, 'text')}"
        if self.direction_known:
            return f"{self.account} reposts {self.source}: {fraction} are copies."
        return (
            f"{self.account} has {fraction} in common with {self.source}. One reposts the other, "
            "and no dates tell which."
        )


@dataclass(frozen=True)
class LinkingResult:
    """The result of `link`: the candidate pairs, which include each account's best matches.

    Attributes
    ----------
    a, b : tuple
        The two accounts of each pair.
    scores : ndarray of shape (pair_count,)
        Descending log10 odds, minus the threshold. A pair is linked if its score exceeds 0.
    compared_count : int
        The number of accounts that were compared.
    reposts : tuple of Repost
    too_short : tuple
        The accounts with too little original text to be compared.
    warnings : tuple of LinkingWarning
    """

    a: tuple[Any, ...]
    b: tuple[Any, ...]
    scores: np.ndarray
    compared_count: int
    reposts: tuple[Repost, ...] = ()
    too_short: tuple[Any, ...] = ()
    warnings: tuple[LinkingWarning, ...] = ()

    @property
    def link_count(self) -> int:
        return int((self.scores > 0).sum())

    @property
    def headline(self) -> str:
        if not len(self.scores):
            return TOO_LITTLE_TEXT
        if not self.link_count:
            return "No link found"
        return f"{format_count(self.link_count, 'pair')} of accounts linked"

    @property
    def sentence(self) -> str:
        reposts = [repost.sentence for repost in self.reposts[:2]]
        if len(self.reposts) > 2:
            reposts.append(f"There are {len(self.reposts):,} such cases in all.")
        if not len(self.scores):
            summary = f"Too few accounts have words of their own to be compared. {CLEARS_NOBODY}."
        elif not self.link_count:
            summary = (
                f"No two of these {self.compared_count:,} accounts are alike enough to be called "
                f"one person's. {CLEARS_NOBODY}: people write differently to different readers, "
                "and can disguise their habits."
            )
        else:
            other_count = self.link_count - 1
            other_links = f" So may {format_count(other_count, 'more pair')}." * bool(other_count)
            summary = (
                f"{self.a[0]} and {self.b[0]} may be one person.{other_links} A link is a lead, "
                "not proof: friends, and people who share a subject, also write alike."
            )
        return " ".join([summary, *reposts])

    def to_frame(self) -> pd.DataFrame:
        """Return the columns `a`, `b`, `score` and `linked`, by descending score."""
        columns = {"a": self.a, "b": self.b, "score": self.scores, "linked": self.scores > 0}
        return pd.DataFrame(columns)

    def get_best_matches(self) -> pd.DataFrame:
        """Return the columns `account`, `best match`, `score`, `linked` and `strength`."""
        pairs = self.to_frame()
        both_orders = pd.concat([pairs, pairs.rename(columns={"a": "b", "b": "a"})])
        matches = both_orders.sort_index(kind="stable").drop_duplicates("a")
        matches = matches.rename(columns={"a": "account", "b": "best match"})
        strengths = [grade_margin(score * np.log(10)) for score in matches["score"]]
        return matches.assign(strength=strengths).reset_index(drop=True)

    def get_pair_index(self, account: Any, other_account: Any) -> int:
        """Return the index of the pair of these two accounts, in whichever order it lists them."""
        for index, pair in enumerate(zip(self.a, self.b, strict=True)):
            if pair in ((account, other_account), (other_account, account)):
                return index
        raise InputError(
            f"The accounts {account!r} and {other_account!r} are not a candidate pair. Choose a "
            "row of to_frame()."
        )


@dataclass(frozen=True)
class SplitHalfValidation:
    """How often linking rejoined the earlier and the later half of one account."""

    tested_count: int  # accounts whose halves were both long enough to be compared
    linked_count: int

    @property
    def sentence(self) -> str:
        if not self.tested_count:
            return "No account has enough text to try the method on its two halves."
        return (
            f"As a trial, {self.tested_count:,} of this case's accounts were cut into an earlier "
            f"and a later half. The method linked the halves again for {self.linked_count:,}."
        )
