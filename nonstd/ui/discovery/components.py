"""What clustering, linking and segmentation share on their pages."""

from collections.abc import Sequence
from typing import NoReturn

import streamlit as st

from nonstd.analyses import subjects
from nonstd.ui.analysis import offer_analysis
from nonstd.ui.examples import open_example
from nonstd.ui.runtime.sessions import get_tab_state, get_workspace
from nonstd.ui.widgets import create_persistent_widget, escape_markdown, get_page_path
lazy from nonstd.tasks.clustering.results import ClusteringResult
lazy from nonstd.tasks.linking.results import LinkingResult
lazy from nonstd.tasks.segmentation import SegmentationResult


def list_author_subjects(min_text_count: int) -> list[str]:
    workspace = get_workspace()
    counts = workspace.known.to_frame()["author"].value_counts().sort_index()
    names = counts.index[counts >= min_text_count]
    return [subjects.AUTHOR + workspace.case.edits.get_author_id(name) for name in names]


def choose_subject(label: str, key: str, options: Sequence[str]) -> str:
    """The first option is the default."""
    material = get_workspace().material
    return create_persistent_widget(
        st.selectbox,
        label,
        key=key,
        default=options[0],
        options=options,
        format_func=lambda subject: subjects.get_subject_title(material, subject),
        width=340,
    )


def show_answer(
    result: ClusteringResult | LinkingResult | SegmentationResult, is_positive: bool
) -> None:
    with st.container(border=True):
        icon = ":primary[:material/flag:]" if is_positive else ":gray[:material/search_off:]"
        st.subheader(f"{icon} {result.headline}", anchor=False)
        st.write(escape_markdown(result.sentence))
        for warning in result.warnings:
            st.warning(escape_markdown(warning), icon=":material/warning:")
        offer_analysis()


def stop_with_requirement(requirement: str, example_name: str) -> NoReturn:
    st.info(requirement)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.page_link(get_page_path("texts"), label="Add texts", icon=":material/upload_file:")
        offer_example(example_name)
    st.stop()


def offer_example(name: str) -> None:
    if get_tab_state().example_name != name and st.button(
        "See an example", type="tertiary", icon=":material/play_circle:"
    ):
        open_example(name)
