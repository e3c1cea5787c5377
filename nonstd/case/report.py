"""What the analyst puts into the report: the case reference, their name, analyses and exhibits."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Literal

from nonstd.case.keys import compute_content_key
lazy from nonstd.case.case import Case


@dataclass(frozen=True)
class AnalysisRecord:
    """An analysis that was added to the report. The result is stored under `fingerprint`."""

    id: str  # equal for an equal name and parameters
    name: str  # a key of `nonstd.analyses.registry.ANALYSES`
    parameters: dict[str, Any]  # JSON values, which may hold text ids
    fingerprint: str  # of the parameters, the input texts, the settings and the software version


@dataclass(frozen=True)
class ViewedAnswer:
    """An answer that a page displayed. The report discloses those that it does not rest on."""

    name: str  # of the analysis
    parameters: dict[str, Any]  # JSON values, which may hold text ids
    headline: str  # empty if the case file did not record it
    author_id: str = ""  # of the author that `headline` mentions
    author_name: str = ""  # as `headline` spells it
    candidate_ids: tuple[str, ...] = ()
    file_digests: tuple[str, ...] = ()  # the SHA-256 of each file in the case at that time


@dataclass(frozen=True)
class CaseFingerprint:
    """Digests of a case's state when an exhibit was made."""

    key: str  # of the known and reference files, the edits and the settings
    questioned: tuple[str, ...]  # one key for each questioned file
    files: tuple[str, ...]  # each file's SHA-256, and a key of its name

    @classmethod
    def from_case(cls, case: Case) -> CaseFingerprint:
        sources = (*case.known, *case.questioned, *case.reference)
        return cls(
            compute_content_key(case.known, case.reference, case.edits, case.settings),
            tuple(map(compute_content_key, case.questioned)),
            tuple(key for file in sources for key in (file.sha256, compute_content_key(file.name))),
        )

    def is_valid_in(self, current: CaseFingerprint) -> bool:
        """Whether nothing has changed, apart from added questioned files."""
        return self.key == current.key and set(self.questioned) <= set(current.questioned)


@dataclass(frozen=True)
class Exhibit:
    """A chart or a table as a page displayed it.

    An exhibit of an analysis is outdated when that analysis is. Any other is outdated when `basis`
    no longer matches the case.
    """

    id: str  # equal for an equal title, content and analysis
    title: str
    caption: str
    kind: Literal["chart", "table"]
    content: str  # JSON; `presentation.report.document` writes and reads it
    basis: CaseFingerprint
    analysis_id: str = ""
    analysis_fingerprint: str = ""


@dataclass(frozen=True)
class ReportDetails:
    reference: str = ""
    examiner: str = ""
    exhibits: tuple[Exhibit, ...] = ()
    analyses: tuple[AnalysisRecord, ...] = ()

    def with_analysis(self, record: AnalysisRecord) -> ReportDetails:
        """Replace the record that has the same id, or insert after the last of the same name."""
        records = list(self.analyses)
        ids = [existing.id for existing in records]
        if record.id in ids:
            records[ids.index(record.id)] = record
        else:
            ends = [end for end, existing in enumerate(records, 1) if existing.name == record.name]
            records.insert(max(ends, default=len(records)), record)
        return replace(self, analyses=tuple(records))

    def with_exhibit(self, exhibit: Exhibit, current_ids: Collection[str]) -> ReportDetails:
        """Append `exhibit`, or give it the position and caption of an outdated one of its title.

        `current_ids` are the ids of the exhibits that are not outdated.
        """
        if exhibit.id in current_ids:
            return self
        outdated = [
            old for old in self.exhibits if old.title == exhibit.title and old.id not in current_ids
        ]
        if not outdated:
            return replace(self, exhibits=(*self.exhibits, exhibit))
        replaced = next((old for old in outdated if old.id == exhibit.id), outdated[0])
        exhibit = replace(exhibit, caption=replaced.caption)
        exhibits = (exhibit if old is replaced else old for old in self.exhibits)
        return replace(self, exhibits=tuple(exhibits))

    def with_caption(self, exhibit_id: str, caption: str) -> ReportDetails:
        exhibits = (
            replace(exhibit, caption=caption) if exhibit.id == exhibit_id else exhibit
            for exhibit in self.exhibits
        )
        return replace(self, exhibits=tuple(exhibits))

    def without_item(self, item_id: str) -> ReportDetails:
        """Remove an exhibit, or an analysis together with its exhibits."""
        return replace(
            self,
            analyses=tuple(record for record in self.analyses if record.id != item_id),
            exhibits=tuple(
                exhibit
                for exhibit in self.exhibits
                if item_id not in (exhibit.id, exhibit.analysis_id)
            ),
        )

    def with_item_moved_up(self, item_id: str) -> ReportDetails:
        """Swap an analysis or an exhibit with its predecessor."""
        return replace(
            self,
            analyses=_move_up(self.analyses, item_id),
            exhibits=_move_up(self.exhibits, item_id),
        )

    def without_removed_content(self, case: Case) -> ReportDetails:
        """Empty the exhibits that may quote or name a file that is no longer in `case`."""
        files = set(CaseFingerprint.from_case(case).files)
        exhibits = (
            exhibit if set(exhibit.basis.files) <= files else replace(exhibit, content="")
            for exhibit in self.exhibits
        )
        return replace(self, exhibits=tuple(exhibits))


def make_caption(title: str) -> str:
    """An exhibit's caption until the analyst edits it."""
    return title[:1].upper() + title[1:].rstrip(".") + "."


def _move_up[Item: (AnalysisRecord, Exhibit)](
    items: tuple[Item, ...], item_id: str
) -> tuple[Item, ...]:
    reordered = list(items)
    for index, item in enumerate(items[1:]):
        if item.id == item_id:
            reordered.insert(index, reordered.pop(index + 1))
    return tuple(reordered)
