"""A case's inputs: source files, edits, settings and notes. `Material` derives the corpora."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count
from typing import Any, Literal

from nonstd.case.id_registry import TextIdRegistry
from nonstd.case.migrations.rereading import Rereading
from nonstd.case.redaction import make_pseudonym
from nonstd.case.report import ReportDetails
from nonstd.case.results import EarlierResult
from nonstd.corpus.edits import Edits
from nonstd.detection.settings import Settings
from nonstd.reading.file_discovery import load_sources
from nonstd.reading.sources import Source

Role = Literal["known", "questioned", "reference"]
ROLES: tuple[Role, ...] = ("known", "questioned", "reference")


@dataclass(frozen=True)
class Case:
    """The original files by role, with the edits and settings that apply to them.

    Parameters
    ----------
    known, questioned, reference : tuple of Source
        Files of texts with authors, of texts to examine, and of the reference population.
    edits : Edits
        The analyst's corrections and exclusions.
    settings : Settings
        The detector's word list, categories and rulings.
    question, notes : str
        Free text that the report prints.
    report : ReportDetails
        The report's reference, examiner, analyses and exhibits.
    earlier : tuple of EarlierResult
        Results that another version of nonstd saved.
    rereadings : tuple of Rereading
        Files that this version reads differently from the version that saved the case.
    id_registry : TextIdRegistry, optional
        The ids of the texts. `Material.of` sets it, and equality ignores it.

    Examples
    --------
    >>> from nonstd.reading.sources import Source
    >>> case = Case().with_sources("questioned", [Source("note.txt", b"c u l8r")])
    >>> [source.name for source in case.questioned]
    ['note.txt']
    """

    known: tuple[Source, ...] = ()
    questioned: tuple[Source, ...] = ()
    reference: tuple[Source, ...] = ()
    edits: Edits = field(default_factory=Edits)
    settings: Settings = field(default_factory=Settings)
    question: str = ""
    notes: str = ""
    report: ReportDetails = field(default_factory=ReportDetails)
    earlier: tuple[EarlierResult, ...] = ()
    rereadings: tuple[Rereading, ...] = ()
    id_registry: TextIdRegistry | None = field(default=None, compare=False, repr=False)

    @property
    def is_demo(self) -> bool:
        """Whether the known files have exactly the demo's content."""
        demo_data = [source.data for source in demo_case().known]
        return [source.data for source in self.known] == demo_data

    def get_sources(self, role: Role) -> tuple[Source, ...]:
        return getattr(self, role)

    def with_sources(self, role: Role, sources: Iterable[Source]) -> Case:
        """Add `sources` to `role`. Known files replace the demo; nothing else is replaced."""
        case = self._without_demo() if role == "known" and self.is_demo else self
        # Compare by name and hash: a second upload lacks the reading options set since the first.
        loaded = {(source.name, source.sha256) for source in case.get_sources(role)}
        added = (
            source
            for source in sources
            if source.author or (source.name, source.sha256) not in loaded
        )
        return case._with_role(role, (*case.get_sources(role), *added))

    def create_pasted_source(self, text: str, author: str | None = None) -> Source:
        """Wrap `text` in a source whose name no current or removed file of the case has used."""
        used_names = {source.name for role in ROLES for source in self.get_sources(role)}
        used_names |= self.id_registry.file_names if self.id_registry else set()
        names = (f"pasted-{number}.txt" for number in count(1))
        name = next(name for name in names if used_names.isdisjoint([name, make_pseudonym(name)]))
        return Source(name, text.encode(errors="replace"), author=author)

    def without_source(self, role: Role, source: Source) -> Case:
        """Remove `source`. Its edits remain, and apply again if the file is added again."""
        if role == "known" and self.is_demo and source in self.known:
            return self._without_demo()
        case = self._with_role(role, (other for other in self.get_sources(role) if other != source))
        digests = {"", *(other.sha256 for role in ROLES for other in case.get_sources(role))}
        rereadings = (rereading for rereading in self.rereadings if rereading.sha256 in digests)
        return replace(case, rereadings=tuple(rereadings))

    def with_reading_options(self, role: Role, *sources: Source, **options: Any) -> Case:
        """Set `options`, which are fields of `ReadingOptions`, on `sources`."""
        updated = {source: replace(source, **options) for source in sources}
        return self._with_role(
            role, (updated.get(source, source) for source in self.get_sources(role))
        )

    def _with_role(self, role: Role, sources: Iterable[Source]) -> Case:
        changes: dict[str, Any] = {role: tuple(dict.fromkeys(sources))}
        return replace(self, **changes)

    def _without_demo(self) -> Case:
        """Drop the demo's files, question, edits, rulings, analyses and exhibits."""
        demo_data = {source.data for source in demo_case().questioned}
        return Case(
            questioned=tuple(source for source in self.questioned if source.data not in demo_data),
            reference=self.reference,
            settings=self.settings.without_rulings(),
            notes=self.notes,
            report=replace(self.report, exhibits=(), analyses=()),
            id_registry=self.id_registry,
        )


@cache
def demo_case() -> Case:
    """Load the built-in case.

    Returns
    -------
    Case
        The "demo" corpus as known texts and "demo-questioned" as questioned texts.

    Examples
    --------
    >>> demo_case().is_demo
    True
    """
    return Case(
        known=tuple(load_sources("demo")), questioned=tuple(load_sources("demo-questioned"))
    )
