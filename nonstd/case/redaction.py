"""Pseudonymization of removed files' names in a saved case.

A file's name is part of its texts' ids, and so occurs in edits, parameters, widget state and
exhibit titles. Saving replaces it there with a pseudonym derived from the name's SHA-256. Loading a
file of that name reverses the substitution, so its edits apply again and its ids stay reserved.
"""

import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from nonstd.case.id_registry import FileSnapshot, TextIdRegistry, collect_file_names
from nonstd.case.report import CaseFingerprint, Exhibit, ViewedAnswer, make_caption
from nonstd.reading.tables import build_string_array
lazy from nonstd.case.case import Case

_Substitution = Callable[[str], str]

_PSEUDONYM = re.compile(r"\[removed file [0-9a-f]{16}\]")


def make_pseudonym(name: str) -> str:
    return f"[removed file {hashlib.sha256(name.encode(errors='replace')).hexdigest()[:16]}]"


def redact_removed_files(
    case: Case, choices: dict[str, Any], history: tuple[ViewedAnswer, ...]
) -> tuple[Case, dict[str, Any], tuple[ViewedAnswer, ...]]:
    """Return the three arguments with a pseudonym for every name of a removed file."""
    registry = case.id_registry or TextIdRegistry()
    removed_names = {
        name
        for name in registry.removed_names | collect_file_names(registry.retired_snapshots)
        if not _PSEUDONYM.search(name)
    }
    if not removed_names:
        return case, choices, history
    active = registry.active_snapshots
    active_names = collect_file_names(active).union(*map(FileSnapshot.get_authors, active))
    pseudonyms = {name: make_pseudonym(name) for name in removed_names - active_names}
    if not pseudonyms:
        return case, choices, history
    # Longest first, so that the active "old a.txt" matches before the removed "a.txt", and stays.
    names = sorted(pseudonyms.keys() | active_names, key=len, reverse=True)
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(_build_name_pattern, names))})")

    def redact_text(text: str) -> str:
        return pattern.sub(lambda match: pseudonyms.get(match[0], match[0]), text)

    return (
        _substitute_in_case(case, redact_text),
        _substitute_in_value(choices, redact_text),
        _substitute_in_history(history, redact_text),
    )


def restore_names(case: Case, snapshots: Iterable[FileSnapshot]) -> Case:
    """Reverse the redaction of the files in `snapshots`, before they are assigned ids."""
    retired = case.id_registry.retired_snapshots if case.id_registry else []
    texts = [text for snapshot in retired for text in (snapshot.name, *snapshot.get_ids())]
    if not any(map(_PSEUDONYM.search, [*texts, repr(case.report.analyses)])):
        return case
    return _substitute_in_case(case, _build_restoration(snapshots))


def restore_history(history: tuple[ViewedAnswer, ...], case: Case) -> tuple[ViewedAnswer, ...]:
    """Reverse the redaction in `history` of the files that are loaded in `case`."""
    if not (case.id_registry and _PSEUDONYM.search(repr(history))):
        return history
    return _substitute_in_history(history, _build_restoration(case.id_registry.active_snapshots))


def _build_restoration(snapshots: Iterable[FileSnapshot]) -> _Substitution:
    names = {make_pseudonym(name): name for name in collect_file_names(snapshots)}
    return lambda text: _PSEUDONYM.sub(lambda match: names.get(match[0], match[0]), text)


def _build_name_pattern(name: str) -> str:
    return re.escape(name) + (r"(?=(?:\w+ )?\d)" if name.endswith(":") else r"(?!\w)")


def _substitute_in_case(case: Case, substitute: _Substitution) -> Case:
    """Apply `substitute` to the fields that contain ids, but not to notes or removed passages."""
    registry = case.id_registry or TextIdRegistry()
    edits = replace(
        case.edits,
        corrected=tuple((substitute(text_id), author) for text_id, author in case.edits.corrected),
        excluded_texts=tuple(map(substitute, case.edits.excluded_texts)),
    )
    use_rulings = tuple(
        replace(ruling, text_id=substitute(ruling.text_id)) for ruling in case.settings.use_rulings
    )
    retired = {
        role: tuple(_substitute_in_snapshot(snapshot, substitute) for snapshot in snapshots)
        for role, snapshots in registry.retired.items()
    }
    renamed = replace(
        case,
        edits=edits,
        settings=replace(case.settings, use_rulings=use_rulings),
        id_registry=replace(registry, retired=retired),
    )
    old_key, new_key = CaseFingerprint.from_case(case).key, CaseFingerprint.from_case(renamed).key

    def update_exhibit(exhibit: Exhibit) -> Exhibit:
        # `without_removed_content` has emptied the exhibits made while a removed file was loaded.
        if not exhibit.content:
            title = substitute(exhibit.title)
            has_default_caption = exhibit.caption == make_caption(exhibit.title)
            caption = make_caption(title) if has_default_caption else substitute(exhibit.caption)
            return replace(exhibit, title=title, caption=caption)
        # The key covers the edits, but renaming an id in them must not outdate an exhibit.
        if exhibit.basis.key == old_key:
            return replace(exhibit, basis=replace(exhibit.basis, key=new_key))
        return exhibit

    analyses = tuple(
        replace(record, parameters=_substitute_in_value(record.parameters, substitute))
        for record in case.report.analyses
    )
    exhibits = tuple(map(update_exhibit, case.report.exhibits))
    return replace(renamed, report=replace(case.report, exhibits=exhibits, analyses=analyses))


def _substitute_in_history(
    history: tuple[ViewedAnswer, ...], substitute: _Substitution
) -> tuple[ViewedAnswer, ...]:
    """Authors are included, since a disambiguated name such as "Me (b.csv)" has a file name."""
    return tuple(
        replace(
            answer,
            parameters=_substitute_in_value(answer.parameters, substitute),
            headline=substitute(answer.headline),
            author_id=substitute(answer.author_id),
            author_name=substitute(answer.author_name),
            candidate_ids=tuple(map(substitute, answer.candidate_ids)),
        )
        for answer in history
    )


def _substitute_in_snapshot(snapshot: FileSnapshot, substitute: _Substitution) -> FileSnapshot:
    ids = build_string_array([substitute(text_id) for text_id in snapshot.get_ids()])
    table = snapshot.table.set_column(snapshot.table.column_names.index("id"), "id", ids)
    return replace(snapshot, name=substitute(snapshot.name), table=table)


def _substitute_in_value(value: Any, substitute: _Substitution) -> Any:
    """Apply `substitute` to every string in a JSON value, except for dict keys."""
    if isinstance(value, dict):
        return {key: _substitute_in_value(item, substitute) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_substitute_in_value(item, substitute) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return substitute(value) if isinstance(value, str) else value
