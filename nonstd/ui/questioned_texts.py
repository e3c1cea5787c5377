"""Choose, paste or upload the questioned text of a page."""

from collections.abc import Callable

import streamlit as st

from nonstd.corpus.corpus import Corpus
from nonstd.formatting import format_quotation
from nonstd.reading.sources import Source
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.widgets import create_persistent_widget, create_uploader

# The keys of choices that attribution and verification share. Case files store them.
OTHER_GENRE_KEY = "attribute_other_kind"
_TEXT_KEY, _IS_POOLED_KEY, _POOL_KEY = "attribute_text", "attribute_pooled", "attribute_pool"

_MAX_PREVIEW_LENGTH = 200


def choose_question(show_options: Callable[[], object] | None = None) -> Corpus | None:
    """The Attribute page's questioned text, or its pooled texts. None if the case has none."""
    workspace = get_workspace()
    questioned = workspace.questioned

    def show_input() -> None:
        show_text_input("attribute", "Paste a questioned text", "Attribute this text")

    if not len(questioned):
        st.write("Paste or upload the text whose author you want to know.")
        show_input()
        return None
    if new_id := pop_added_text_id("attribute", questioned):
        workspace.choices.update({_TEXT_KEY: new_id, _IS_POOLED_KEY: False})
    text_ids = list(questioned.ids)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(text_ids) > 1 and workspace.choices.get(_IS_POOLED_KEY):
            selected_ids = create_persistent_widget(
                st.multiselect,
                "Questioned texts, pooled",
                key=_POOL_KEY,
                default=[],
                options=text_ids,
                placeholder=f"All {len(text_ids):,}",
            )
        else:
            selected_ids = [choose_text(questioned, "Questioned text", _TEXT_KEY)]
        with st.popover("Add a text", icon=":material/add:", key=f"attribute_add_{len(text_ids)}"):
            show_input()
        with st.popover("Options", icon=":material/tune:"):
            if show_options:
                show_options()
            create_persistent_widget(
                st.toggle,
                "Pool questioned texts",
                key=_IS_POOLED_KEY,
                default=False,
                disabled=len(text_ids) < 2,
                help="Treat several questioned texts as one person's. Do so only if you know they "
                "are.",
            )
    selected = set(selected_ids or text_ids)
    return questioned.take([text_id in selected for text_id in text_ids])


def get_other_genre_ids(texts: Corpus) -> tuple[str, ...]:
    """The ids of those `texts` that the analyst declares to differ in genre from the known ones."""
    declared = get_workspace().choices.get(OTHER_GENRE_KEY, [])
    return tuple(sorted(set(texts.ids).intersection(declared)))


def choose_text(texts: Corpus, label: str, key: str) -> str:
    previews = {
        text_id: text[:_MAX_PREVIEW_LENGTH]
        for text_id, text in zip(texts.ids, texts.texts, strict=True)
    }
    return create_persistent_widget(
        st.selectbox,
        label,
        key=key,
        default=texts.ids[0],
        options=list(previews),
        format_func=lambda text_id: f"{text_id}: {format_quotation(previews[text_id])}",
    )


def show_text_input(key_prefix: str, label: str, submit_label: str) -> None:
    """A text area and an uploader, which add questioned texts to the case."""

    def add_sources(sources: list[Source]) -> None:
        st.session_state[f"{key_prefix}_previous_ids"] = set(get_workspace().questioned.ids)
        questioned = [Source(source.name, source.data, questioned=True) for source in sources]
        get_workspace().add_sources("questioned", questioned)

    def add_pasted_text() -> None:
        if (text := st.session_state[f"{key_prefix}_pasted"]).strip():
            add_sources([get_workspace().case.create_pasted_source(text)])
        else:
            st.toast("Paste a text first.")

    with st.form(f"{key_prefix}_paste", clear_on_submit=True, border=False):
        st.text_area(label, key=f"{key_prefix}_pasted", height=150)
        st.form_submit_button(submit_label, type="primary", on_click=add_pasted_text)
    create_uploader(
        "Or upload files", add_sources, key=f"{key_prefix}_upload", accept_multiple_files=True
    )


def pop_added_text_id(key_prefix: str, texts: Corpus) -> str | None:
    """The first of `texts` that `show_text_input` has added since the last call, if any."""
    key = f"{key_prefix}_previous_ids"
    if (previous_ids := st.session_state.get(key)) is None:
        return None
    added_id = next((text_id for text_id in texts.ids if text_id not in previous_ids), None)
    if added_id:
        del st.session_state[key]
    return added_id
