"""The Texts page's forms that filter, relabel, join and split texts, and the list of edits.

A callback's arguments are bound in the previous run, and miss a value typed just before the click.
So each callback reads `st.session_state`, and no button is disabled by a typed value.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st

from nonstd.corpus.edits import Edits
from nonstd.ui.runtime.sessions import get_workspace

_NO_AUTHOR_OPTION = "(no author: questioned)"
_UNFILTERABLE_COLUMNS = ["id", "author", "text", "date_as_written"]
_MAX_DISTINCT_VALUES = 2_000
_MAX_TEXT_OPTIONS = 500
_MAX_LISTED_EDITS = 50
_MAX_DESCRIPTION_LENGTH = 300


def change_edits(transform: Callable[[Edits], Edits]) -> None:
    """Queue a change that replaces the case's edits with `transform(edits)`."""
    get_workspace().queue_change(
        "Applying the change", lambda case: replace(case, edits=transform(case.edits))
    )


def show_edit_history() -> None:
    if not (effects := get_workspace().material.edit_effects):
        return
    with st.expander("Your changes, which hold on every page", key="texts_changes"):
        for effect in effects[-_MAX_LISTED_EDITS:]:
            sentence, field_name, item = effect.sentence, effect.field_name, effect.item
            with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
                is_truncated = len(sentence) > _MAX_DESCRIPTION_LENGTH
                st.text(sentence[:_MAX_DESCRIPTION_LENGTH] + "…" * is_truncated, width="stretch")
                st.button(
                    "Undo",
                    key=f"texts_undo_{field_name}_{hash(item)}",
                    on_click=change_edits,
                    args=(partial(Edits.without_edit, field_name=field_name, item=item),),
                )
        if len(effects) > 1:
            st.button("Undo all", on_click=change_edits, args=(lambda _: Edits(),))


def show_filters() -> None:
    frame, edits = _require_unfiltered_texts(), get_workspace().case.edits
    left, right = st.columns(2, gap="medium")
    with right.container(border=True):
        _show_column_filter(frame, edits)
    if edits.subset and edits.subset[0] in frame:
        frame = frame[frame[edits.subset[0]].isin(edits.subset[1])]
    with left.container(border=True):
        _show_author_filter(dict(frame["author"].value_counts()), edits)


def show_author_corrections() -> None:
    frame = _require_unfiltered_texts()
    author_names = sorted(frame["author"].dropna().unique())
    left, right = st.columns(2, gap="medium")
    with left.container(border=True):
        st.subheader("Merge or rename authors")
        _show_merge_form(author_names)
    with right.container(border=True):
        st.subheader("Correct a text's author")
        _show_relabel_form(frame, author_names)


def show_resizing() -> None:
    _require_unfiltered_texts()
    left, right = st.columns(2, gap="medium")
    with left.container(border=True):
        st.subheader("Join short messages")
        st.caption("One chat line says little. Each author's messages are joined in their order.")
        _show_word_count_form("Join", "join_words", "At least this many words", 100)
    with right.container(border=True):
        st.subheader("Split long texts")
        st.caption("Cuts fall between sentences where they can. A text's pieces stay in one fold.")
        _show_word_count_form("Split", "split_words", "About this many words a piece", 500)


def _require_unfiltered_texts() -> pd.DataFrame:
    """Return the known files' texts with only the author edits applied, or stop the script."""
    workspace = get_workspace()
    load_result = workspace.material.load_results.get("known")
    if load_result is None or not len(load_result.corpus):
        st.info("This needs known texts. Add some above.")
        st.stop()
    return workspace.case.edits.relabel_authors(load_result.corpus).to_frame()


def _build_widget_key(name: str) -> str:
    """Return a key that changes with the files and the edits, which resets a stale widget."""
    case = get_workspace().case
    return f"texts_{name}_{hash((case.known, case.edits))}"


def _set_edits(**fields: object) -> None:
    change_edits(lambda edits: replace(edits, **fields))


def _show_merge_form(author_names: list[str]) -> None:
    authors_key, name_key = _build_widget_key("merged"), _build_widget_key("merged_name")
    selected = st.multiselect("Authors who are one person", author_names, key=authors_key)
    placeholder = selected[0] if len(selected) > 1 else None
    st.text_input("Their name", key=name_key, placeholder=placeholder)

    def merge_authors() -> None:
        authors = st.session_state[authors_key]
        name = st.session_state[name_key].strip() or next(iter(authors), "")
        if authors and authors != [name]:
            change_edits(partial(Edits.with_merged, authors=authors, name=name))
        else:
            st.toast("Type the new name first.")

    label = "Rename" if len(selected) == 1 else "Merge"
    st.button(label, key="texts_merge", disabled=not selected, on_click=merge_authors)


def _show_author_filter(text_counts: dict[str, int], edits: Edits) -> None:
    st.subheader("By name")
    all_excluded = edits.get_excluded_names(get_workspace().material.load_results["known"].corpus)
    excluded = [name for name in text_counts if name in all_excluded]
    included = [name for name in text_counts if name not in all_excluded]
    modes = include_mode, exclude_mode = ["Only these", "All but these"]
    # The default mode is the one with the shorter list.
    lists_excluded = 0 < len(excluded) < len(included)
    mode = st.radio(
        "Work with", modes, int(lists_excluded), horizontal=True, key=_build_widget_key("mode")
    )
    default_names = []
    if excluded and mode == modes[lists_excluded]:
        default_names = excluded if lists_excluded else included
    authors_key, min_texts_key = _build_widget_key(mode), _build_widget_key("min_texts")
    st.multiselect(
        "Authors",
        list(text_counts),
        default_names,
        format_func=lambda name: f"{name} ({text_counts[name]:,})",
        placeholder=f"All {len(text_counts):,}" if mode == include_mode else "None",
        key=authors_key,
    )
    st.number_input("With at least this many texts", 1, key=min_texts_key)

    def apply_filter() -> None:
        selected, min_texts = set(st.session_state[authors_key]), st.session_state[min_texts_key]
        names = selected if mode == exclude_mode or not selected else text_counts.keys() - selected
        names |= {name for name, text_count in text_counts.items() if text_count < min_texts}
        if len(names) == len(text_counts):
            st.toast("That would leave no author, so nothing was changed.")
        elif names == set(excluded):
            st.toast("These authors are in use already.")
        else:
            # Authors that the column filter hides from this list stay excluded.
            names |= all_excluded - text_counts.keys()
            change_edits(partial(Edits.with_excluded_authors, authors=sorted(names)))

    st.button("Use these authors", on_click=apply_filter)


def _show_column_filter(frame: pd.DataFrame, edits: Edits) -> None:
    st.subheader("By a column's value")
    metadata = frame.drop(columns=_UNFILTERABLE_COLUMNS, errors="ignore")
    distinct_counts = metadata.nunique().sort_values(kind="stable")
    columns = list(distinct_counts[distinct_counts.between(1, _MAX_DISTINCT_VALUES)].index)
    if not columns:
        st.caption("Your files have no other column, such as a group or a topic, to choose by.")
        return
    active_column, active_values = columns[0], ()
    if edits.subset and edits.subset[0] in columns:
        active_column, active_values = edits.subset
    column = st.selectbox(
        "Column", columns, columns.index(active_column), key=_build_widget_key("column")
    )
    values = frame[column].value_counts().sort_index().index.tolist()
    default = [value for value in active_values if value in values and column == active_column]
    values_key = _build_widget_key(f"in_{column}")
    st.multiselect("Values", values, default, placeholder="All", key=values_key)

    def get_subset() -> tuple[str, tuple[str, ...]] | None:
        selected_values = tuple(st.session_state[values_key])
        return (column, selected_values) if selected_values else None

    st.button(
        "Use these texts",
        disabled=get_subset() == edits.subset,
        on_click=lambda: _set_edits(subset=get_subset()),
    )


def _show_relabel_form(frame: pd.DataFrame, author_names: list[str]) -> None:
    current_author = st.selectbox(
        "Texts now under",
        [_NO_AUTHOR_OPTION] * bool(frame["author"].hasnans) + author_names,
        key=_build_widget_key("current_author"),
    )
    texts = frame[frame["author"].fillna(_NO_AUTHOR_OPTION) == current_author]
    if len(texts) > _MAX_TEXT_OPTIONS:
        query = st.text_input(f"Words or an id to narrow these {len(texts):,} down")
        is_match = (texts["id"] + " " + texts["text"]).str.contains(query, case=False, regex=False)
        texts = texts[is_match].head(_MAX_TEXT_OPTIONS)
    previews = dict(zip(texts["id"], texts["text"].str[:80], strict=True))
    ids_key, author_key = _build_widget_key(f"of_{current_author}"), _build_widget_key("author")
    st.multiselect(
        "Texts",
        list(previews),
        format_func=lambda text_id: f"{text_id}: {previews[text_id]}",
        key=ids_key,
    )
    st.selectbox(
        "Their author",
        [*author_names, _NO_AUTHOR_OPTION],
        None,
        placeholder="Choose, or type a new name",
        accept_new_options=True,
        key=author_key,
    )

    def correct_author() -> None:
        ids, author = st.session_state[ids_key], (st.session_state[author_key] or "").strip()
        if not (ids and author):
            st.toast("Choose the texts and their author. Press Enter after typing a new name.")
            return

        def apply_corrections(edits: Edits) -> Edits:
            for text_id in ids:
                edits = edits.with_author(text_id, None if author == _NO_AUTHOR_OPTION else author)
            return edits

        change_edits(apply_corrections)

    st.button("Correct", on_click=correct_author)


def _show_word_count_form(action: str, field_name: str, label: str, default: int) -> None:
    with st.form(f"texts_{field_name}", border=False):
        key, value = _build_widget_key(field_name), getattr(get_workspace().case.edits, field_name)
        st.number_input(label, 5, 100_000, value or default, 10, key=key)
        st.form_submit_button(
            action, on_click=lambda: _set_edits(**{field_name: st.session_state[key]})
        )
