"""The Texts page's Originals view: each text as in its file, with restorable omitted parts."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import streamlit as st

from nonstd.case.case import Case
from nonstd.case.material import LoadedFile
from nonstd.corpus.passages import find_passages
from nonstd.formatting import format_count, format_quotation
from nonstd.presentation.charts.style import GREEN, ORANGE, PINK
from nonstd.presentation.highlighting import HighlightSpan, build_highlight_style
from nonstd.reading.omissions import OMISSION_REASONS, OriginalText, TextPart
from nonstd.ui.outputs import offer_table_download
from nonstd.ui.passage import show_text
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.texts.reading_options import set_reading_options
from nonstd.ui.widgets import create_persistent_widget, escape_markdown

_MAX_TEXT_OPTIONS, _MAX_LISTED_PARTS = 500, 20
_OMITTED, _RESTORED, _REMOVED = "Left out", "Put back", "Removed by you"
_STYLES = {
    _OMITTED: build_highlight_style(ORANGE, "dotted"),
    _RESTORED: build_highlight_style(GREEN),
    _REMOVED: build_highlight_style(PINK, "dashed"),
}


class _SearchHit(NamedTuple):
    file: LoadedFile
    original: OriginalText


def show_originals() -> None:
    trimmed_files = [file for file in get_workspace().material.files if file.report.originals]
    if trimmed_files:
        _show_omission_reasons(trimmed_files)
    else:
        st.write("The readers left nothing out of any text.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        query = create_persistent_widget(
            st.text_input,
            "Find a text by its words or id",
            key="scratch_original_query",
            default="",
        )
        only_trimmed = bool(trimmed_files) and create_persistent_widget(
            st.toggle, "Only texts that lost a part", key="scratch_trimmed", default=True
        )
    matches = _search_trimmed(trimmed_files, query) if only_trimmed else _search_all(query)
    if not (hits := dict(islice(matches, _MAX_TEXT_OPTIONS))):
        st.info("No text matches.")
        return
    is_truncated = len(hits) == _MAX_TEXT_OPTIONS
    selected_key = create_persistent_widget(
        st.selectbox,
        f"Text (the first {_MAX_TEXT_OPTIONS} that match)" if is_truncated else "Text",
        key="scratch_original",
        default=next(iter(hits)),
        options=hits,
        format_func=lambda key: _format_option(hits[key].original),
    )
    _show_original(*hits[selected_key])


def _show_omission_reasons(files: list[LoadedFile]) -> None:
    part_counts, restored_counts = Counter[str](), Counter[str]()
    files_by_reason: dict[str, dict[str, LoadedFile]] = {}
    for file in files:
        for part in _iter_parts(file):
            if part.reason:
                part_counts[part.reason] += 1
                restored_counts[part.reason] += part.restored
                files_by_reason.setdefault(part.reason, {})[file.key] = file
    st.write("These parts were left out as not their author's own words.")
    with st.container(border=True):
        for reason, part_count in part_counts.most_common():
            with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
                description, restored_count = OMISSION_REASONS[reason], restored_counts[reason]
                counts = format_count(part_count, "part")
                counts += f", {restored_count:,} put back" * bool(restored_count)
                st.markdown(
                    f"{description[0].upper()}{description[1:]} ({counts})", width="stretch"
                )
                restore = restored_count < part_count
                st.button(
                    "Put all back" if restore else "Leave all out",
                    key=f"texts_keep_{reason}_{restore}",
                    on_click=_set_reason_restored,
                    args=(list(files_by_reason[reason].values()), reason, restore),
                )
    summary = get_workspace().material.summary
    with st.container(horizontal=True):
        offer_table_download(lambda: summary.omissions().drop(columns="key"), "left-out")


def _iter_parts(file: LoadedFile) -> Iterator[TextPart]:
    for original in file.report.originals.values():
        yield from original.parts


def _search_trimmed(files: list[LoadedFile], query: str) -> Iterator[tuple[str, _SearchHit]]:
    """Yield (option key, hit) for each matching text from which a reader omitted a part."""
    for file in files:
        for position, original in file.report.originals.items():
            searched_text = f"{original.file_name} {original.author} {original.text}"
            if query.casefold() in searched_text.casefold():
                yield f"{file.key}#{position}", _SearchHit(file, original)


def _search_all(query: str) -> Iterator[tuple[str, _SearchHit]]:
    """Yield (option key, hit) for each text whose id or content contains `query`."""
    material = get_workspace().material
    files_by_report = {id(file.report): file for file in material.files}
    for result in material.load_results.values():
        frame = result.corpus.to_frame()
        id_matches, text_matches = (
            frame[name].str.contains(query, case=False, regex=False) for name in ("id", "text")
        )
        for row in np.flatnonzero(id_matches | text_matches).tolist():
            file = files_by_report[id(result.summary.files[result.file_indices[row]])]
            yield f"{file.key}#{result.positions[row]}", _SearchHit(file, result.get_original(row))


def _format_option(original: OriginalText) -> str:
    byline = f", by {original.author}" if original.author else ""
    preview = format_quotation(original.text[:200])
    return f"{original.file_name}, {original.location}{byline}: {preview}"


def _show_original(file: LoadedFile, original: OriginalText) -> None:
    spans, offset, removed_passages = [], 0, get_workspace().case.edits.removed_passages
    for part in original.parts:
        if part.is_used:
            spans += [
                HighlightSpan(offset + start, offset + end, _STYLES[_REMOVED], _REMOVED)
                for start, end, _ in find_passages(part.text, *removed_passages)
            ]
        if part.reason:
            style, end = _STYLES[_RESTORED if part.restored else _OMITTED], offset + len(part.text)
            spans.append(HighlightSpan(offset, end, style, part.reason_description))
        offset += len(part.text)
    used_styles = {span.style for span in spans}
    legend = {label: style for label, style in _STYLES.items() if style in used_styles}
    show_text(original.text, spans, key="texts_original", legend=legend)
    for part in [part for part in original.parts if part.reason][:_MAX_LISTED_PARTS]:
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            preview = escape_markdown(format_quotation(part.text[:200]))
            st.markdown(f"{preview}: {part.reason_description}.", width="stretch")
            _offer_part_toggle(file, part)


def _offer_part_toggle(file: LoadedFile, part: TextPart) -> None:
    keep = file.source.keep  # the restored reasons and part keys
    if part.reason in keep:
        st.caption("All of this kind are back.", width="content")
        return
    keep = tuple(key for key in keep if key != part.key) if part.restored else (*keep, part.key)
    st.button(
        "Leave it out" if part.restored else "Put it back",
        key=f"texts_part_{hash(part.key)}_{part.restored}",
        on_click=set_reading_options,
        args=([file], {"keep": keep}),
    )


def _set_reason_restored(files: list[LoadedFile], reason: str, restore: bool) -> None:
    """Restore or omit all parts with `reason`, replacing the decisions on individual parts."""
    part_keys = {part.key for file in files for part in _iter_parts(file) if part.reason == reason}
    replaced_keys = {reason, *part_keys}
    sources = dict.fromkeys((file.role, file.source) for file in files)

    def apply_options(case: Case) -> Case:
        for role, source in sources:
            keep = [key for key in source.keep if key not in replaced_keys] + [reason] * restore
            case = case.with_reading_options(role, source, keep=tuple(keep))
        return case

    get_workspace().queue_change("Reading", apply_options)
