"""Wrappers of Streamlit's widgets that escape user text and keep their values across reloads."""

import inspect
import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import PurePosixPath
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from nonstd.case.case import Case
from nonstd.corpus.corpus import Corpus
from nonstd.detection.settings import Settings
from nonstd.reading.directory_layouts import strip_wrapper_directories
from nonstd.reading.sources import Source
from nonstd.ui.runtime import internals
from nonstd.ui.runtime.paths import DASHBOARD_DIRECTORY
from nonstd.ui.runtime.sessions import bind_to_workspace, get_tab_state, get_workspace
from nonstd.ui.runtime.workspace import Workspace

_WORD_JOINER = "\u2060"


def escape_markdown(text: object) -> str:
    """Escape `text` so that Streamlit's Markdown renders it literally, on one line."""
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(str(text).split()))
    # Autolinks, icons, emoji codes and arrows are substituted after unescaping. An invisible
    # character inside each pattern prevents the match.
    break_pattern = r"(?<=\\:)(?=\S)|(?<=\\@)|(?<=www)(?=\\\.)|(?<=\\[-<>~])(?=\\[->=])"
    return re.sub(break_pattern, _WORD_JOINER, escaped, flags=re.IGNORECASE)


def create_persistent_widget(
    widget: Callable[..., Any],
    label: str,
    *,
    key: str,
    default: Any,
    is_author: bool = False,
    is_view: bool = False,
    **options: Any,
) -> Any:
    """Render a widget whose value is stored in `Workspace.choices`, and return the value.

    Every tab shows the value, and the case file stores it, so it must be JSON-serializable.
    Assign `get_workspace().choices[key]` to set it from code.

    Parameters
    ----------
    widget
        A Streamlit widget function, such as `st.selectbox`.
    label
        The widget's label.
    key
        The key in `Workspace.choices`. Keys with the prefix "scratch_" are not saved.
    default
        The value until the user chooses one. It also replaces a stored value that is not in
        `options["options"]`; the stored value applies again once it is available.
    is_author
        Whether the values are author names. They are stored as author ids, so that the choice
        survives a renaming.
    is_view
        Whether the choice only selects what is displayed. Changing it then cancels no run and
        does not count as an unsaved change.
    **options
        Passed to `create_bound_widget`. `options=` should contain stable ids, with
        `format_func=` for their labels.
    """
    workspace = get_workspace()
    if is_view:
        workspace.view_keys.add(key)
    choices, edits = workspace.choices, workspace.case.edits
    value = choices.get(key, default)
    if is_author and key in choices:
        value = _convert_selection(edits.get_author_name, value)
    if "options" in options:
        allowed_values = options["options"]
        if isinstance(value, list):
            value = [item for item in value if item in allowed_values] or (default if value else [])
        elif value not in allowed_values:
            value = default
    elif isinstance(value, int | float) and not isinstance(value, bool):
        value = min(max(value, options.get("min_value", value)), options.get("max_value", value))

    def store_choice(new_value: Any) -> None:
        if is_author:
            new_value = _convert_selection(edits.get_author_id, new_value)
        get_workspace().choices[key] = new_value

    return create_bound_widget(
        widget, label, key=key, value=value, on_change=store_choice, **options
    )


def create_bound_widget(
    widget: Any,
    label: str,
    *,
    key: str,
    value: Any,
    on_change: Callable[[Any], object],
    is_live: bool = False,
    is_clearable: bool = False,
    **options: Any,
) -> Any:
    """Render a controlled widget: it displays `value`, and calls `on_change(new)` on user input.

    With `is_live`, a text input submits at each pause in typing (see frame.js). With
    `is_clearable`, a number input can be emptied, which Streamlit allows only if its default is
    None. Returns `value`.

    `value` is passed as the widget's default, because a widget in a closed popover ignores session
    state. When `value` changes elsewhere, the key gets a new version, which replaces the widget.
    """
    labels: dict[Any, str] = {}
    if "options" in options:
        options["options"] = list(options["options"])
        labels = _build_unique_labels(options["options"], options.get("format_func", str))
        options["format_func"] = lambda option: labels.get(option, str(option))
    widget_states = st.session_state.setdefault("_widgets", {})

    def build_signature(selection: Any) -> tuple[int, Any, list[str | None]]:
        # The browser sends labels back, so a changed label also requires a new widget.
        items = selection if isinstance(selection, list) else [selection]
        return get_workspace().serial_number, selection, [labels.get(item) for item in items]

    signature = build_signature(value)
    version, rendered_signature = widget_states.get(key, (0, signature))
    version += rendered_signature != signature
    widget_states[key] = (version, signature)
    widget_key = "live_" * is_live + key + (f"--{version}" if version else "")

    def handle_change() -> None:
        new_value = st.session_state[widget_key]
        widget_states[key] = (version, build_signature(new_value))
        on_change(new_value)

    parameter_names = _get_parameter_names(widget.__name__)
    if "index" in parameter_names:
        options["index"] = options["options"].index(value) if value in labels else None
    elif is_clearable:
        options["value"] = None
        st.session_state.setdefault(widget_key, value)
    else:
        options["default" if "default" in parameter_names else "value"] = value
    widget(label, key=widget_key, on_change=bind_to_workspace(handle_change), **options)
    return value


def create_case_text_input(
    label: str,
    key: str,
    get_text: Callable[[Case], str],
    set_text: Callable[[Case, str], Case],
    widget: Callable[..., Any] = st.text_area,
    **options: Any,
) -> None:
    """Render an input for a text field of the case, such as the notes, and store it while typing.

    If another tab has changed the field since this tab rendered it, the versions are concatenated.
    """
    rendered_texts = st.session_state.setdefault("_rendered_texts", {})
    rendered_texts[key] = get_text(get_workspace().case)

    def store_text(workspace: Workspace, new_text: str) -> None:
        base_text, rendered_texts[key] = rendered_texts[key], new_text
        if new_text == base_text:
            return

        def merge_text(case: Case) -> Case:
            stored_text = get_text(case)
            has_conflict = stored_text != base_text and stored_text not in new_text
            return set_text(case, f"{stored_text}\n{new_text}" if has_conflict else new_text)

        workspace.queue_change("Noting", merge_text)

    # frame.js reads the id from the container's CSS class when the tab is unloaded.
    input_id = f"case_text_{get_tab_state().token}_{key}"
    get_tab_state().text_handlers[input_id] = store_text
    with st.container(key=input_id):
        create_bound_widget(
            widget,
            label,
            key=key,
            value=rendered_texts[key],
            on_change=lambda new_text: store_text(get_workspace(), new_text),
            is_live=True,
            **options,
        )


def choose_view(key: str, *names: str) -> str:
    """Render a page's view selector, and return the selected name. The default is the first."""
    return create_persistent_widget(
        st.segmented_control,
        "View",
        key=key,
        default=names[0],
        options=names,
        is_view=True,
        required=True,
        label_visibility="collapsed",
    )


def choose_page(item_count: int, page_size: int, key: str) -> slice:
    """Render a pagination control if there are several pages, and return the selected items."""
    page_count = math.ceil(item_count / page_size)
    page_number = st.pagination(page_count, key=f"{key}_{page_count}") if page_count > 1 else 1
    return slice((page_number - 1) * page_size, page_number * page_size)


def show_title_with_options(title: str) -> DeltaGenerator:
    """Render the page's title, and return the popover beside it, for advanced settings."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(title)
        return st.popover("Options", icon=":material/tune:")


def show_lazy_expander(title: str, key: str, render: Callable[[], object]) -> None:
    """Render an expander that calls `render` only while it is open."""
    with (expander := st.expander(title, key=f"expander_{key}", on_change="rerun")):
        if expander.open:
            render()


def create_uploader(
    label: str, on_upload: Callable[[list[Source]], None], *, key: str, **options: Any
) -> None:
    """Render a file uploader that passes its files to `on_upload` and is then emptied."""
    widget_key = f"{key}_{st.session_state.get(key, 0)}"

    def handle_upload() -> None:
        files = st.session_state[widget_key] or []
        files = files if isinstance(files, list) else [files]
        # A click before the uploader is rerendered resends the files that were just handled.
        if any(internals.is_upload_released(file) for file in files):
            return
        st.session_state[key] = st.session_state.get(key, 0) + 1
        internals.release_uploads()
        if files:
            on_upload(_read_uploads(files))

    st.file_uploader(label, key=widget_key, on_change=bind_to_workspace(handle_upload), **options)


def require_corpus(min_author_count: int = 1) -> Corpus:
    """Return the known texts. With too few authors, show what to do and stop the script."""
    corpus = get_workspace().known
    author_count = len(corpus.author_names)
    if author_count < min_author_count:
        requirement = f"texts by at least {min_author_count} authors"
        if min_author_count == 1:
            requirement = "texts with an author"
        st.info(
            f"This page needs {requirement}, and there are {'fewer' if author_count else 'none'}."
        )
        st.page_link(get_page_path("texts"), label="Add texts", icon=":material/upload_file:")
        st.stop()
    return corpus


def change_settings(title: str, transform: Callable[[Settings], Settings]) -> None:
    """Queue a change of the detector's settings. `title` labels its progress bar."""
    get_workspace().queue_change(
        title, lambda case: replace(case, settings=transform(case.settings))
    )


def get_page_path(name: str) -> str:
    """Return the path of a page's script, for `st.page_link` and `st.switch_page`."""
    return str(DASHBOARD_DIRECTORY / "pages" / f"{name}.py")


def _read_uploads(files: list[Any]) -> list[Source]:
    """Convert uploads to sources. A directory's files keep their paths, which name the authors."""
    if not any("/" in file.name for file in files):
        return [Source(file.name, file.getvalue()) for file in files]
    paths = strip_wrapper_directories(PurePosixPath(file.name) for file in files)
    sorted_files = sorted(zip(paths, files, strict=True), key=lambda pair: pair[0].parts)
    return [Source(str(path), file.getvalue()) for path, file in sorted_files]


def _convert_selection(convert: Callable[[str], str], selection: Any) -> Any:
    """Apply `convert` to a single or multiple selection, removing duplicates."""
    if isinstance(selection, list):
        return list(dict.fromkeys(map(convert, selection)))
    return None if selection is None else convert(selection)


def _build_unique_labels(options: list[Any], format_label: Callable[[Any], Any]) -> dict[Any, str]:
    """Number repeated labels, because the browser identifies an option by its label."""
    label_counts: Counter[str] = Counter()
    labels = {}
    for option in options:
        label = str(format_label(option))
        label_counts[label] += 1
        labels[option] = label if label_counts[label] == 1 else f"{label} ({label_counts[label]})"
    return labels


@cache
def _get_parameter_names(widget_name: str) -> frozenset[str]:
    return frozenset(inspect.signature(getattr(st, widget_name)).parameters)
