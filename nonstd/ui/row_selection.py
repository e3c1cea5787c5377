"""A table with a single selected row, which is stored by its id and not by its index."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
import streamlit as st

from nonstd.case.keys import compute_content_key
from nonstd.ui.outputs import show_table
from nonstd.ui.runtime.sessions import get_workspace


def choose_row(
    table: pd.DataFrame, name: str, ids: Iterable[Any], *, key: str, **options: Any
) -> Any:
    """Render `table`, and return the id of the selected row, or None.

    `ids` has one JSON-serializable id for each row. The selected id is stored in
    `Workspace.choices[key]`. `name` and `options` go to `show_table`.
    """
    ids, choices = list(ids), get_workspace().choices
    selected_rows = [ids.index(choices[key])] if choices.get(key) in ids else []
    # The browser stores the selection by row index, so different rows, or a selection made in
    # another tab, require a new widget.
    version_key, signature_key = f"rows_version_{key}", f"rows_signature_{key}"
    ids_hash = compute_content_key(ids)
    if st.session_state.get(signature_key) != (ids_hash, selected_rows):
        st.session_state[signature_key] = (ids_hash, selected_rows)
        st.session_state[version_key] = st.session_state.get(version_key, 0) + 1
    widget_key = f"table_{key}_{st.session_state[version_key]}"

    def store_selection() -> None:
        rows = st.session_state[widget_key].selection.rows
        st.session_state[signature_key] = (ids_hash, list(rows))
        choices[key] = ids[rows[0]] if rows else None

    show_table(
        table,
        name,
        key=widget_key,
        on_select=store_selection,
        selection_mode="single-row",
        selection_default={"selection": {"rows": selected_rows}},
        **options,
    )
    return ids[selected_rows[0]] if selected_rows else None
