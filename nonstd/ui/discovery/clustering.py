"""The Groups page's view "Texts": which texts have one author."""

import streamlit as st

from nonstd.analyses import subjects
from nonstd.analyses.clustering import CLUSTERING, ClusteringParameters
from nonstd.corpus.corpus import Corpus
from nonstd.detection.settings import Settings
from nonstd.presentation.charts.discovery import plot_clusters
from nonstd.presentation.highlighting import build_evidence_legend, build_evidence_spans
from nonstd.presentation.result_tables import (
    FIRMNESS_EXPLANATION,
    build_cluster_members_table,
    build_clusters_table,
)
from nonstd.tasks.clustering.pipeline import MIN_TEXTS, explain_group
from nonstd.tasks.clustering.results import ClusteringResult
from nonstd.tasks.findings import FindingExplanation
from nonstd.ui.analysis import bind_exhibits, view_analysis
from nonstd.ui.discovery import components
from nonstd.ui.evidence import show_habits
from nonstd.ui.outputs import show_chart, show_table
from nonstd.ui.passage import show_text
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.runtime.tasks import compute_cached
from nonstd.ui.widgets import create_persistent_widget, escape_markdown, show_lazy_expander


def show_clustering() -> None:
    material = get_workspace().material
    options = [subjects.UNSIGNED] * (len(material.questioned) >= MIN_TEXTS)
    if len(material.known) and len(material.known) + len(material.questioned) >= MIN_TEXTS:
        options += [subjects.ALL, *components.list_author_subjects(MIN_TEXTS)]
    if not options:
        requirement = f"Grouping needs at least {MIN_TEXTS} texts. They need no authors."
        components.stop_with_requirement(requirement, "groups")
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        subject = components.choose_subject("Group", "groups_subject", options)
        corpus = subjects.select_texts(material, subject)
        writer_count = create_persistent_widget(
            st.number_input,
            "Number of writers",
            key="groups_writers",
            default=None,
            is_clearable=True,
            min_value=1,
            max_value=len(corpus),
            step=1,
            placeholder="Estimate it",
            width=190,
        )
        components.offer_example("groups")
    parameters = ClusteringParameters(subject, writer_count)
    result = view_analysis(CLUSTERING, parameters)

    def show_members() -> None:
        table = build_cluster_members_table(corpus, result)
        show_table(table, "texts-by-group", "The group of each text")

    with bind_exhibits(CLUSTERING, parameters):
        components.show_answer(result, bool(result.groups))
        if result.groups:
            show_chart(plot_clusters(result, corpus.ids.tolist()), "The texts and their groups")
            st.caption(
                "Texts lie closer where they are more alike. A flat map is only approximate."
            )
            show_table(build_clusters_table(corpus, result), "groups", "The groups, largest first")
            st.caption(FIRMNESS_EXPLANATION)
            _show_group(corpus, result)
        show_lazy_expander("Every text", "groups_texts", show_members)


def _show_group(corpus: Corpus, result: ClusteringResult) -> None:
    st.header("What holds a group together", anchor=False)
    # A group is identified by its most typical text, since its number depends on the parameters.
    group_indices = {corpus.ids[group.rows[0]]: index for index, group in enumerate(result.groups)}
    with st.container(horizontal=True, gap="medium"):
        typical_id = create_persistent_widget(
            st.selectbox,
            "Show",
            key="groups_shown",
            default=next(iter(group_indices)),
            options=list(group_indices),
            format_func=lambda text_id: f"Group {group_indices[text_id] + 1}",
            width=190,
            is_view=True,
        )
        group_index = group_indices[typical_id]
        rows = {corpus.ids[row]: row for row in result.groups[group_index].rows}
        selected_id = create_persistent_widget(
            st.selectbox,
            "Text, most typical first",
            key="groups_text",
            default=typical_id,
            options=list(rows),
            format_func=lambda text_id: (
                f"{text_id} ({status})" if (status := result.statuses[rows[text_id]]) else text_id
            ),
            width=340,
            is_view=True,
        )
    explanation = compute_cached(
        "Counting habits",
        _explain_group,
        corpus,
        result.writers,
        group_index,
        rows[selected_id],
        get_workspace().settings,
        dependencies={"result": result},
    )
    if explanation is None:
        st.caption("There are no other texts whose habits could be set against this group's.")
        show_text(corpus.texts[rows[selected_id]], [], "groups_shaded")
        return
    habits_column, text_column = st.columns(2, gap="medium")
    with habits_column:
        show_habits(explanation.habits)
    with text_column:
        evidence = explanation.evidence
        spans, legend = build_evidence_spans(evidence), build_evidence_legend(evidence)
        show_text(explanation.text, spans, "groups_shaded", legend)
        st.caption(escape_markdown(evidence.sentence))


def _explain_group(
    corpus: Corpus,
    _writer_count: int | None,
    group_index: int,
    row: int,
    settings: Settings,
    result: ClusteringResult,
) -> FindingExplanation | None:
    """`_writer_count` completes the cache key of `result`."""
    return explain_group(corpus, result, group_index, row, settings)
