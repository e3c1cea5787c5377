"""The result of clustering, and its sentences."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from nonstd.formatting import format_count, format_list
from nonstd.tasks.findings import CLEARS_NOBODY, NOT_PROSE_WARNING, TOO_LITTLE_TEXT

# Each grade applies from its expected precision upwards.
_FIRMNESS_GRADES = ((0.8, "firm"), (0.55, "fairly firm"), (0, "loose"))


class TextStatus(StrEnum):
    """Why a text is in no group, or is an uncertain member of one."""

    GROUPED = ""
    UNCERTAIN = "doubtful"
    SINGLETON = "fits no group"
    DUPLICATE = "repeats an earlier text"
    TOO_SHORT = "too short to tell"
    TOO_FEW_TEXTS = "too few others to compare"


class ClusteringWarning(StrEnum):
    NOT_PROSE = NOT_PROSE_WARNING
    SINGLE_CLUSTER = (
        "Nearly all the texts are alike, so there is nobody to set them against. One "
        "writer's texts look so, but so do different people's answers to one task."
    )
    DOMAIN_SHIFT = (
        "All these texts are much alike, as essays, mails and news are to the style model. "
        "Such groups often follow the subject rather than the writer."
    )
    SHORT_TEXTS = "Most of the texts are short. Groups are far surer from 50 words."


@dataclass(frozen=True)
class TextGroup:
    """Two or more texts that are assigned to one author."""

    rows: tuple[int, ...]  # by descending margin, so the most typical text is first
    expected_precision: float  # the expected fraction of its pairs of texts that share an author

    @property
    def firmness(self) -> str:
        return next(grade for low, grade in _FIRMNESS_GRADES if self.expected_precision >= low)


@dataclass(frozen=True)
class ClusteringResult:
    """The result of `cluster`.

    Attributes
    ----------
    labels : ndarray of shape (text_count,)
        Equal for texts by one author. `groups[n]` has the label n, and each ungrouped text has a
        higher label of its own.
    groups : tuple of TextGroup
        By descending size.
    statuses : tuple of TextStatus
        One for each text.
    points : ndarray of shape (text_count, 2)
        A spectral embedding of the similarities, with NaN for a text that was not compared.
    writers : int or None
        The number of authors, if the caller specified it.
    warnings : tuple of ClusteringWarning
    """

    labels: np.ndarray
    groups: tuple[TextGroup, ...]
    statuses: tuple[TextStatus, ...]
    points: np.ndarray
    writers: int | None = None
    warnings: tuple[ClusteringWarning, ...] = ()

    @property
    def ungrouped_rows(self) -> np.ndarray:
        return np.flatnonzero(self.labels >= len(self.groups))

    @property
    def compared_count(self) -> int:
        """The number of texts that were long enough to be compared."""
        return int(np.isfinite(self.points).all(axis=1).sum())

    @property
    def headline(self) -> str:
        if self.groups:
            return format_count(len(self.groups), "group")
        return "No group found" if self.compared_count else TOO_LITTLE_TEXT

    @property
    def sentence(self) -> str:
        if not (self.groups or self.compared_count):
            return (
                f"Too few of these {len(self.labels):,} texts are long enough to be compared, so "
                f"none was. {CLEARS_NOBODY}."
            )
        if not self.groups:
            short_count = len(self.labels) - self.compared_count
            untested = f" Too short to be compared: {format_count(short_count, 'more text')}."
            return (
                f"No two of these {self.compared_count:,} texts are alike enough to be called one "
                f"writer's. {CLEARS_NOBODY}: short texts show few habits, and one person can "
                f"write in several ways.{untested * bool(short_count)}"
            )
        counts = [f"{len(group.rows):,}" for group in self.groups]
        sizes = f"{format_list(counts)} texts" if len(counts) <= 5 else f"up to {counts[0]} texts"
        opening = "The"
        if self.writers:
            opening = f"Taken to be by {format_count(self.writers, 'writer')}, the"
        count = len(self.ungrouped_rows)
        ungrouped = f" {format_count(count, 'text')} {'is' if count == 1 else 'are'} left alone."
        return (
            f"{opening} {len(self.labels):,} texts form {self.headline}, of {sizes}."
            f"{ungrouped * bool(count)} A group is a lead, not proof of one writer."
        )

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each text: its `group` (from 1), `firmness` and `remark`."""
        labels = pd.Series(self.labels).where(self.labels < len(self.groups)).astype("Int64")
        firmness = labels.map({label: group.firmness for label, group in enumerate(self.groups)})
        remarks = list(map(str, self.statuses))
        return pd.DataFrame({"group": labels + 1, "firmness": firmness, "remark": remarks})
