"""The Texts page: add, inspect, check and edit the case's texts."""

import streamlit as st

from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.texts import archived_results, checks, edits, files, originals, overview
from nonstd.ui.widgets import choose_view

views = {
    "Overview": overview.show_overview,
    "Checks": checks.show_checks,
    "Originals": originals.show_originals,
    "Choose authors": edits.show_filters,
    "Correct and merge": edits.show_author_corrections,
    "Join and split": edits.show_resizing,
    "Files": files.show_files,
}
if archived_results.has_archived_results():
    views[archived_results.ARCHIVE_VIEW] = archived_results.show_archive

st.title("Texts")
overview.show_headline()
overview.show_upload_section()
# Conditional elements share one container, so that the views keep their position in the tree.
with st.container():
    files.show_pending_questions()
    edits.show_edit_history()
if get_workspace().material.load_results or archived_results.has_archived_results():
    views[choose_view(files.VIEW_KEY, *views)]()
