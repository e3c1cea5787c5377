"""Components for evidence: the highlighted text, and habits and variants with their examples."""

from collections.abc import Sequence

import streamlit as st

from nonstd.case.keys import compute_content_key
from nonstd.evidence.results import Evidence, Habit, HabitUsage, VariantRow
from nonstd.formatting import format_count, format_list, format_occurrences, format_quotation
from nonstd.presentation.charts.style import SHORT_LABEL_LENGTH, shorten_labels
from nonstd.presentation.highlighting import (
    OPPOSING_UNDERLINE,
    STYLESHEET,
    SUPPORTING_UNDERLINE,
    HighlightSpan,
    build_evidence_legend,
    build_evidence_spans,
    build_highlight_style,
    render_highlighted_text,
)
from nonstd.presentation.result_tables import build_variants_table
from nonstd.ui.outputs import show_table
from nonstd.ui.passage import show_text
from nonstd.ui.widgets import escape_markdown

_SUPPORTING_STYLE = build_highlight_style(*SUPPORTING_UNDERLINE)
_OPPOSING_STYLE = build_highlight_style(*OPPOSING_UNDERLINE)
_TEXT_ID_STYLE = "background:none;color:inherit;opacity:.6;font-size:.8em"


def show_evidence(text: str, evidence: Evidence, key: str) -> None:
    """Render the evidence between two classes, which may be authors or native languages."""
    show_text(
        text, build_evidence_spans(evidence), f"{key}_shaded", build_evidence_legend(evidence)
    )
    caption = evidence.sentence
    if topic_words := evidence.topic_words:
        words = format_list(map(format_quotation, topic_words), max_items=len(topic_words))
        caption += f" Some of it is subject matter and no habit: {words}."
    st.caption(escape_markdown(caption))
    sides = ((evidence.leader, evidence.habits_for), (evidence.runner_up, evidence.habits_against))
    for column, (label, habits) in zip(st.columns(2), sides, strict=True):
        with column:
            st.markdown(f"**Habits that speak for {escape_markdown(label)}**")
            show_habits(habits)
    if evidence.variants:
        st.markdown("**Where there was more than one way to write it**")
        show_variants(evidence.variants, key)


def show_contrast(habits: Sequence[Habit]) -> None:
    """Render the result of `contrast_habits` in two columns, by the sign of each weight."""
    if not habits:
        show_habits(habits)
        return
    sides = ((habits[0].leader.label, 1), (habits[0].runner_up.label, -1))
    for column, (label, sign) in zip(st.columns(2), sides, strict=True):
        with column:
            st.markdown(f"**{escape_markdown(label)}**")
            show_habits([habit for habit in habits if sign * habit.weight > 0])


def show_habits(habits: Sequence[Habit]) -> None:
    """Render an expander for each habit, with both classes' examples."""
    if not habits:
        st.caption("No single habit clearly separates the two in this way.")
    for habit in habits:
        first, second = shorten_labels(
            [habit.leader.label, habit.runner_up.label], SHORT_LABEL_LENGTH
        )
        counts = f"{first}: {habit.leader.summary} · {second}: {habit.runner_up.summary}"
        title = escape_markdown(habit.description)
        with st.expander(f"**{title}**  \n:small[:gray[{escape_markdown(counts)}]]"):
            if usage := habit.questioned:
                st.caption(escape_markdown(f"{usage.label}: {usage.summary}."))
            _show_usage(habit.leader, _SUPPORTING_STYLE)
            _show_usage(habit.runner_up, _OPPOSING_STYLE)


def show_variants(rows: Sequence[VariantRow], key: str) -> None:
    """Render the variants table, and below it the examples for the selected cell."""
    table = build_variants_table(rows)
    st.caption(
        "Each count says how often the writer chose as this text does, out of the times that "
        "they had the choice. Click a count to see its examples."
    )
    table_state = show_table(
        table,
        f"variants-{key}",
        title="What the questioned text chose, and how often others choose the same.",
        key=f"variants_{key}_{compute_content_key(table.to_csv())}",
        on_select="rerun",
        selection_mode="single-cell",
        column_config={
            table.columns[-1]: st.column_config.TextColumn(
                help="The share of their chances that people usually take, among bloggers and "
                "writers of chat, tweets and text messages. A range is from one kind to another."
            )
        },
    )
    for row_index, column_name in table_state.selection.cells:
        row = rows[row_index]
        usages = [row.questioned, *row.others]
        # The usages' columns follow those of the choice and the variant.
        if 0 <= (usage_index := list(table.columns).index(column_name) - 2) < len(usages):
            usages = [usages[usage_index]]
        with st.container(border=True):
            variant = escape_markdown(format_quotation(row.variant))
            st.markdown(f"**{escape_markdown(row.choice)}**: {variant}")
            for usage in usages:
                _show_usage(usage, _SUPPORTING_STYLE)


def _show_usage(usage: HabitUsage, match_style: str) -> None:
    frequency = format_occurrences(usage.uses) if usage.chances is None else usage.summary
    texts = f"{usage.texts_with:,} of " * bool(usage.uses) + format_count(usage.texts, "text")
    st.markdown(f"**{escape_markdown(usage.label)}**: {frequency}, in {texts}")
    lines = []
    for example in usage.examples:
        prefix = f"{example.text_id}  "
        start = len(prefix) + len(example.before)
        spans = [
            HighlightSpan(0, len(prefix), _TEXT_ID_STYLE),
            HighlightSpan(start, start + len(example.match), match_style),
        ]
        line = prefix + example.before + example.match + example.after
        lines.append(render_highlighted_text(line, spans))
    if lines:
        st.html(f"<style>{STYLESHEET}</style><div style='font-size:.9rem'>{''.join(lines)}</div>")
