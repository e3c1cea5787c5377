"""A case's files, read and edited into the corpora that analyses and reports use."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from nonstd.case.case import ROLES, Case, Role
from nonstd.case.id_registry import FileSnapshot, TextIdRegistry, take_snapshots
from nonstd.case.migrations.rereading import compare_snapshots, remap_edits
from nonstd.case.redaction import restore_names
from nonstd.corpus.corpus import Corpus
from nonstd.corpus.edits import EditResult, Edits
from nonstd.corpus.loading import LoadResult, UniqueIdAllocator, read_sources
from nonstd.corpus.passages import PassageRemoval, is_ambiguous_name
from nonstd.detection.rulings import RulingEffect, count_ruling_effects, find_covered_tokens
from nonstd.detection.settings import Settings, UseRuling
from nonstd.detection.tokenizer import tokenise
from nonstd.errors import InputError
from nonstd.formatting import format_count, format_list
from nonstd.reading.sources import Source
from nonstd.reading.summary import FileReport, ReadingSummary
from nonstd.reading.tables import OWNER_NAME

_MAX_WARNINGS_IN_ERROR = 3
# Joining and splitting texts append these suffixes to their ids.
_RESIZING_SUFFIX = re.compile(r"( [+#]\d+)+$")


class LoadedFile(NamedTuple):
    """One file of a case, with its role and its reader's report."""

    role: Role
    source: Source  # the file, or the archive that contains it
    report: FileReport
    has_authors: bool  # whether any of its texts has an author

    @property
    def key(self) -> str:
        """An identifier that does not depend on the reading options."""
        return f"{self.role}/{self.source.sha256[:16]}/{self.report.name}"

    @property
    def effective_role(self) -> Role:
        """A known file whose texts have no author counts as questioned."""
        is_unsigned = self.role == "known" and self.report.text_count and not self.has_authors
        return "questioned" if is_unsigned else self.role

    @property
    def pending_question(self) -> str | None:
        """The prompt for a reading option without which the file cannot be used."""
        report = self.report
        if report.needs_columns or report.error in report.suggested_options:
            return report.error
        if self.role == "reference" and report.text_count and not self.has_authors:
            return "A reference needs to know who wrote what. Say where the author is named."
        return None

    @property
    def needs_author(self) -> bool:
        """Whether it was added as a known file, and nothing determines its author."""
        source, report = self.source, self.report
        # Inside a directory, the directory's name is the author or marks the file as questioned.
        is_top_level = "/" not in report.name.removeprefix(f"{source.name}/")
        is_resolved = (
            self.has_authors or source.questioned or report.has_author_field or report.columns
        )
        return self.role == "known" and bool(report.text_count) and not is_resolved and is_top_level


@dataclass(frozen=True)
class EditEffect:
    """The effect of one edit on the loaded texts."""

    sentence: str
    is_applied: bool  # False if it changes no loaded text
    field_name: str  # with `item`, the arguments of `Edits.without_edit`
    item: Any = None


@dataclass(frozen=True)
class Material:
    """The corpora of a case, after its edits. Create it with `Material.of`.

    Attributes
    ----------
    case : Case
        The case with an up-to-date `id_registry`. Derive further changes from this one.
    load_results : dict of Role to LoadResult
        The texts before any edit, for the roles that have files.
    edited : dict of Role to EditResult
        The texts after the edits, for every role.
    questioned : Corpus
        The known files' texts without an author, followed by the questioned files' texts.
    roles_by_recency : tuple of Role
        The roles, starting with the one to which a file was last added.
    """

    case: Case
    load_results: dict[Role, LoadResult]
    edited: dict[Role, EditResult]
    questioned: Corpus
    roles_by_recency: tuple[Role, ...] = ROLES

    @classmethod
    def of(cls, case: Case, previous: Material | None = None) -> Material:
        """Read a case's files and apply its edits.

        Parameters
        ----------
        case : Case
            The files, edits and settings.
        previous : Material, optional
            The material from which `case` was derived. Its unchanged corpora are reused, with
            their cached tokens and marks.

        Returns
        -------
        Material

        Raises
        ------
        InputError
            If `case` adds only unusable files to `previous`. A saved case is never rejected.

        Examples
        --------
        >>> from nonstd.case.case import demo_case
        >>> material = Material.of(demo_case())
        >>> len(material.known), len(material.questioned)
        (240, 5)
        """
        if previous and case.id_registry not in (None, previous.case.id_registry):
            previous = None
        previous_registry = previous.case.id_registry if previous else None
        registry = case.id_registry or previous_registry or TextIdRegistry()
        load_results: dict[Role, LoadResult] = {}
        edited: dict[Role, EditResult] = {}
        for role in ROLES:
            if previous and previous.case.get_sources(role) == case.get_sources(role):
                loaded = previous.load_results.get(role)
            else:
                case, registry, loaded = _load_role(role, case, registry, edited, previous)
            if loaded:
                load_results[role] = loaded
            edited[role] = _apply_edits(role, case, loaded, previous)
        if previous and all(edited[role] is previous.edited[role] for role in ROLES[:2]):
            questioned = previous.questioned
        else:
            questioned = _concatenate_corpora(
                edited["known"].corpus.questioned, edited["questioned"].corpus
            )
        if registry.saved_by:
            registry = replace(registry, saved_by=None)
        roles = ROLES
        if previous:
            extended_roles = [
                role
                for role in ROLES
                if set(case.get_sources(role)) - set(previous.case.get_sources(role))
            ]
            roles = tuple(dict.fromkeys([*extended_roles, *previous.roles_by_recency]))
        material = cls(replace(case, id_registry=registry), load_results, edited, questioned, roles)
        previous_inputs = previous and (previous.corpora, previous.case.settings)
        if not case.settings.use_rulings or previous_inputs == (material.corpora, case.settings):
            return material
        unedited = [loaded.corpus for loaded in load_results.values()]
        settings = _update_ruling_uniqueness(case.settings, material.corpora, unedited)
        return replace(material, case=replace(material.case, settings=settings))

    @property
    def corpora(self) -> tuple[Corpus, Corpus, Corpus]:
        """The known, questioned and reference corpora."""
        return self.known, self.questioned, self.reference

    @property
    def known(self) -> Corpus:
        """The known files' texts that have an author."""
        return self.edited["known"].corpus.known

    @property
    def unsigned(self) -> Corpus:
        """The known files' texts that have no author."""
        return self.edited["known"].corpus.questioned

    @property
    def reference(self) -> Corpus:
        """The reference files' texts that have an author."""
        return self.edited["reference"].corpus.known

    @property
    def unused_reference_count(self) -> int:
        """The number of reference texts that are ignored because they have no author."""
        return len(self.edited["reference"].corpus) - len(self.reference)

    @cached_property
    def files(self) -> list[LoadedFile]:
        """Every file, the most recently added first."""
        files: list[LoadedFile] = []
        for role in filter(self.load_results.__contains__, self.roles_by_recency):
            loaded, sources = self.load_results[role], self.case.get_sources(role)
            signed_indices = set(loaded.file_indices[loaded.corpus.author_codes >= 0].tolist())
            role_files = [
                LoadedFile(role, sources[report.source_index], report, index in signed_indices)
                for index, report in enumerate(loaded.summary.files)
            ]
            files += sorted(role_files, key=lambda file: -file.report.source_index)
        return files

    @property
    def summary(self) -> ReadingSummary:
        return ReadingSummary(tuple(file.report for file in self.files))

    @cached_property
    def edit_effects(self) -> tuple[EditEffect, ...]:
        """The effect of each edit, such as the number of occurrences of a removed passage."""
        known, questioned, reference = (self.edited[role].removals for role in ROLES)
        unsigned_ids = set(self.unsigned.ids) & known.keys() if known else set()
        removals = {
            "known": [removal for text_id, removal in known.items() if text_id not in unsigned_ids],
            "questioned": [*(known[text_id] for text_id in unsigned_ids), *questioned.values()],
            "reference": list(reference.values()),
        }
        loaded = self.load_results.get("known")
        unedited = loaded.corpus if loaded else _concatenate_corpora()
        duplicate_count = self.edited["known"].duplicate_count
        return tuple(_describe_edits(self.case.edits, unedited, removals, duplicate_count))

    @cached_property
    def questioned_file_keys(self) -> np.ndarray:
        """The `LoadedFile.key` of each questioned text's file, shape (questioned_count,)."""
        keys = {id(file.report): file.key for file in self.files}
        parts = [np.empty(0, object)]
        for role in ROLES[:2]:
            corpus = self.unsigned if role == "known" else self.edited[role].corpus
            if len(corpus):
                loaded = self.load_results[role]
                file_keys = np.array([keys[id(report)] for report in loaded.summary.files], object)
                rows = pd.Index(loaded.corpus.ids).get_indexer(pd.Index(corpus.ids))
                parts.append(file_keys[loaded.file_indices[rows]])
        return np.concatenate(parts)

    @cached_property
    def ruling_effects(self) -> list[RulingEffect]:
        return count_ruling_effects((corpus.texts for corpus in self.corpora), self.case.settings)

    def get_original(self, text_id: str, role: Role = "questioned") -> PassageRemoval:
        """A text as it was read, with the spans of the passages that the edits removed.

        A joined text, or a chunk of a split one, is returned as it was analysed.
        """
        corpus: Corpus = getattr(self, role)
        text = corpus.texts[corpus.ids.tolist().index(text_id)]
        for edited in (self.edited[role], self.edited["known"]):
            if (removal := edited.removals.get(text_id)) and removal.remaining_text == text:
                return removal
        return PassageRemoval(text)


def apply_role_options(role: Role, sources: Sequence[Source]) -> list[Source]:
    """Set the reading option `questioned` on the sources if `role` implies it."""
    return [
        replace(source, questioned=True) if role == "questioned" else source for source in sources
    ]


def _load_role(
    role: Role,
    case: Case,
    registry: TextIdRegistry,
    edited: dict[Role, EditResult],
    previous: Material | None,
) -> tuple[Case, TextIdRegistry, LoadResult | None]:
    """Read `role`'s files and assign their ids. `edited` holds the preceding roles."""
    sources, old_snapshots = case.get_sources(role), registry.active.get(role, ())
    if not sources and not old_snapshots:
        return case, registry, None
    loaded = read_sources(apply_role_options(role, sources))
    if previous:
        _require_usable_files(role, sources, loaded, previous.case.get_sources(role))
    case = restore_names(replace(case, id_registry=registry), take_snapshots(sources, loaded))
    registry = case.id_registry or registry
    # Questioned texts come from two roles' files, and share one id namespace.
    edits, referenced_ids, reserved_ids = case.edits, set[str](), list[str]()
    if role == "known":
        reserved_ids = registry.get_active_ids("questioned")
        reserved_ids += registry.get_retired_ids("questioned")
        ruled_ids = (ruling.text_id for ruling in case.settings.use_rulings)
        referenced_ids = {*dict(edits.corrected), *edits.excluded_texts, *ruled_ids}
    elif role == "questioned":
        reserved_ids = [*edited["known"].corpus.questioned.ids, *registry.get_retired_ids("known")]
    registry, loaded = registry.assign_ids(
        role, sources, loaded, referenced_ids=referenced_ids, reserved_ids=reserved_ids
    )
    new_snapshots = registry.active[role]
    if registry.saved_by:
        if rereadings := tuple(compare_snapshots(old_snapshots, new_snapshots, registry.saved_by)):
            edits = remap_edits(edits, old_snapshots, new_snapshots) if role == "known" else edits
            case = replace(case, edits=edits, rereadings=(*case.rereadings, *rereadings))
    elif role == "known" and _has_owner(old_snapshots) and not _has_owner(new_snapshots):
        # The next phone's owner is read under the same name, but may be another person.
        case = replace(case, edits=edits.without_author(OWNER_NAME))
    return case, registry, loaded if sources else None


def _has_owner(snapshots: Sequence[FileSnapshot]) -> bool:
    return any(OWNER_NAME in snapshot.get_authors() for snapshot in snapshots)


def _require_usable_files(
    role: Role, sources: Sequence[Source], loaded: LoadResult, previous_sources: Sequence[Source]
) -> None:
    """Raise InputError if no new source is usable, and no reading option could change that."""
    existing_sources = set(previous_sources)
    is_new = [source not in existing_sources for source in sources]
    reports = tuple(report for report in loaded.summary.files if is_new[report.source_index])
    if not reports or any(
        report.needs_columns or report.error in report.suggested_options for report in reports
    ):
        return
    # An option that omits the only text of an already loaded file is not an error.
    file_keys = {(source.name, source.sha256) for source in previous_sources}
    is_reread = [(source.name, source.sha256) in file_keys for source in sources]
    if all(
        is_reread[report.source_index] and report.originals and not report.text_count
        for report in reports
    ):
        return
    if not any(report.text_count for report in reports):
        warnings = ReadingSummary(reports).format_warnings()[:_MAX_WARNINGS_IN_ERROR]
        raise InputError(" ".join(["No text could be read, so nothing was changed.", *warnings]))
    if role == "reference" and not any(len(report.columns) > 1 for report in reports):
        rows = zip(loaded.source_indices.tolist(), loaded.corpus.authors, strict=True)
        if not any(author for source_index, author in rows if is_new[source_index]):
            raise InputError(
                f"Reference texts need authors, and no author is named in "
                f"{format_list(report.name for report in reports)}. Add a table with an author "
                "column, or a folder or zip with one folder for each author."
            )


def _apply_edits(
    role: Role, case: Case, loaded: LoadResult | None, previous: Material | None
) -> EditResult:
    def select_edits(edits: Edits) -> Edits:
        # A passage is removed from every role, or its absence would become a feature.
        return edits if role == "known" else Edits(removed_passages=edits.removed_passages)

    edits = select_edits(case.edits)
    if (
        previous
        and previous.load_results.get(role) is loaded
        and select_edits(previous.case.edits) == edits
    ):
        return previous.edited[role]
    return edits.apply_with_details(loaded.corpus if loaded else _concatenate_corpora())


def _concatenate_corpora(*corpora: Corpus) -> Corpus:
    """On an id collision, the later corpus keeps the id."""
    allocator, frames = UniqueIdAllocator(), list[pd.DataFrame]()
    for frame in (corpus.to_frame() for corpus in reversed(corpora) if len(corpus)):
        frames.insert(0, frame.assign(id=allocator.allocate_ids(pa.array(frame["id"])).to_pylist()))
    if not frames:
        return Corpus(pd.DataFrame(columns=["id", "author", "text"]))
    return Corpus(pd.concat(frames, ignore_index=True))


def _describe_edits(
    edits: Edits, unedited: Corpus, removals: dict[str, list[PassageRemoval]], duplicate_count: int
) -> Iterator[EditEffect]:
    """`unedited` has the known files' texts, and `removals` each role's shortened texts."""
    if edits == Edits():
        return
    ids, author_ids = set(unedited.ids), set(edits.get_author_ids(unedited))
    for sentence, field_name, item in edits.iter_entries():
        is_applied = bool(len(unedited))
        if field_name == "corrected":
            is_applied = item[0] in ids
        elif field_name == "renamed":
            is_applied = item[0] in author_ids
            old_names = (old for old, new in edits.renamed if new == item[1])
            if not is_applied and not author_ids.isdisjoint(old_names):
                continue  # an intermediate name between two renamings
        elif field_name == "subset":
            is_applied = edits.subset is not None and edits.subset[0] in unedited.columns
        elif field_name == "excluded_authors":
            if is_applied := bool(names := sorted(edits.get_excluded_names(unedited))):
                sentence = f"Authors left out: {', '.join(names)}."
        elif field_name == "excluded_texts":
            if is_applied := bool(names := list(filter(ids.__contains__, edits.excluded_texts))):
                sentence = f"Texts left out: {', '.join(names)}."
        elif field_name == "drop_repeats":
            sentence += f" That leaves out {format_count(duplicate_count, 'text')}."
        elif field_name == "removed_passages":
            yield _describe_removal(item, removals)
            continue
        if not is_applied:
            sentence += " This applies to no text that is loaded."
        yield EditEffect(sentence, is_applied, field_name, item)


def _describe_removal(passage: str, removals: dict[str, list[PassageRemoval]]) -> EditEffect:
    occurrence_count, emptied_count, text_counts = 0, 0, Counter[str]()
    for role, role_removals in removals.items():
        for removal in role_removals:
            if count := removal.passages.count(passage):
                occurrence_count += count
                text_counts[role] += 1
                emptied_count += not removal.remaining_text.strip()
    subject = f'The name "{passage}"' if is_ambiguous_name(passage) else f'"{passage}"'
    if not occurrence_count:
        sentence = f"{subject} was to be removed, but is in no text."
    else:
        texts = format_list(
            format_count(count, f"{role} text") for role, count in text_counts.items()
        )
        occurrences = format_count(occurrence_count, "place")
        sentence = f"{subject} was removed in {occurrences}, from {texts}."
    if emptied_count:
        sentence += f" Nothing is left of {format_count(emptied_count, 'text')}."
    return EditEffect(sentence, bool(occurrence_count), "removed_passages", passage)


def _update_ruling_uniqueness(
    settings: Settings, edited: Sequence[Corpus], unedited: Sequence[Corpus]
) -> Settings:
    """Set each use ruling's `is_unique`: whether its context matches only its token in `edited`.

    A ruling whose text was removed or excluded is not unique, so that its context cannot match
    another text instead.
    """
    loaded_ids = {text_id for corpus in unedited for text_id in corpus.ids}

    def is_unique(ruling: UseRuling) -> bool:
        original_id = _RESIZING_SUFFIX.sub("", ruling.text_id)
        match_ids = _find_match_ids(edited, ruling.context)
        if len(match_ids) != 1 or loaded_ids.isdisjoint([ruling.text_id, original_id]):
            return False
        # Joining moves a token to a text with another id.
        return (
            _RESIZING_SUFFIX.sub("", match_ids[0]) == original_id
            or len(_find_match_ids(unedited, ruling.context)) == 1
        )

    rulings = [replace(ruling, is_unique=is_unique(ruling)) for ruling in settings.use_rulings]
    return replace(settings, use_rulings=tuple(rulings))


def _find_match_ids(corpora: Sequence[Corpus], context: str) -> list[str]:
    """The text id of each token that matches `context`."""
    match_ids: list[str] = []
    for corpus in filter(len, corpora):
        tokens = corpus.texts.measure(tokenise)
        rows = tokens.bounds.searchsorted(find_covered_tokens(tokens, context), "right") - 1
        match_ids += list(corpus.ids[rows])
    return match_ids
