"""The Similarity page's views: the heatmap, the dendrogram, the projection and an author pair."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from nonstd.case.keys import compute_content_key
from nonstd.corpus.batch import Batch
from nonstd.detection.scanner import scan_texts
from nonstd.detection.settings import Settings
from nonstd.detection.tokenizer import fold_spelling, truncate_runs
from nonstd.features.profiles import category_rates, distinctive_words
from nonstd.features.statistics import corpus_statistics
from nonstd.formatting import format_list
from nonstd.presentation.charts.similarity import (
    STRONG_SUPPORT_THRESHOLD,
    plot_dendrogram,
    plot_heatmap,
    plot_projection,
)
from nonstd.presentation.charts.style import SHORT_LABEL_LENGTH, shorten_labels
from nonstd.presentation.charts.words import plot_category_rates
from nonstd.presentation.highlighting import build_mark_spans
from nonstd.similarity.layout import BootstrapTree, PlanarProjection, find_extreme_pair
from nonstd.similarity.neighbours import Comparison
from nonstd.similarity.samples import SampleSet
from nonstd.similarity.spaces import BOOTSTRAP_RESAMPLES, SimilaritySpace
from nonstd.ui.outputs import create_grid_columns, show_chart
from nonstd.ui.passage import show_text
from nonstd.ui.row_selection import choose_row
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.runtime.tasks import compute_cached
from nonstd.ui.similarity.controls import (
    M_FORM_LABELS,
    SimilaritySelection,
    SpaceParameters,
    choose_colour_values,
    choose_m_form,
    choose_samples,
    show_table_downloads,
)
from nonstd.ui.widgets import create_persistent_widget, escape_markdown, require_corpus
from nonstd.ui.words.search import show_word_uses
from nonstd.ui.words.statistics import DISTINCTIVE_WORDS_CAPTION, choose_distinctive_word

# The largest sample counts at which the charts are legible.
_MAX_HEATMAP_ROWS, _MAX_TREE_LEAVES, _MAX_PROJECTED_POINTS = 25, 200, 1_000
_MAX_LISTED_NAMES = 30
_ROW_KEY, _COLUMN_KEY, _WORD_KEY = "similarity_row", "similarity_column", "similarity_word"
_CLICK_COUNT_KEY = "similarity_clicks"
# The word table's four columns must fit beside the heatmap.
_WORD_COLUMN_PIXELS, _NUMBER_COLUMN_PIXELS, _MAX_HEADER_LENGTH = 90, 72, 7
_M_DISTANCE_NOTE = (
    " Distances allow for how many marks each has, so the highest M need not be closest."
)


def show_heatmap() -> None:
    headline, workspace = st.container(), get_workspace()
    stored_pair = [
        workspace.case.edits.get_author_name(workspace.choices[key])
        for key in (_ROW_KEY, _COLUMN_KEY)
        if key in workspace.choices
    ]
    selection = choose_samples(_MAX_HEATMAP_ROWS, stored_pair, find_closest=True)
    parameters, is_distance = selection.parameters, selection.measure.is_distance
    matrix = _compute_matrix(selection, selection.space.order_rows(selection.rows))
    closest_displayed = find_extreme_pair(matrix, highest=not is_distance)
    headline.write(_describe_closest_pair(selection, selection.closest_pair or closest_displayed))
    if not is_distance and not matrix.loc[closest_displayed]:
        st.info(f"No two of the {len(matrix):,} shown share a non-standard word, so every M is 0.")
        st.stop()
    left, right = create_grid_columns(len(matrix))
    with right:
        pair = _choose_cell(sorted(matrix.index), sorted(closest_displayed))
    with left:
        _show_matrix(matrix, selection, pair)
    shared_words: set[str] = set()
    with right:
        if selection.is_m:
            comparison = compute_cached(
                "Counting",
                _build_comparison,
                (parameters.corpora, parameters.by),
                parameters.settings,
                dependencies={"samples": selection.samples},
            )
            word = _show_shared_marks(comparison, pair, parameters.balanced)
            shared_words = set(comparison.shared(*pair)["word"])
        else:
            word = _show_agreements(selection, pair, matrix[pair[1]][pair[0]])
    _show_single_texts(selection.samples, pair, shared_words)
    if word:
        show_word_uses(word, merge_runs=selection.is_m)
    show_table_downloads(selection)


def show_dendrogram() -> None:
    headline, selection = st.container(), choose_samples(_MAX_TREE_LEAVES)
    colour_values = choose_colour_values(selection)
    tree = compute_cached(
        "Growing the tree",
        _build_tree,
        selection.parameters,
        selection.rows,
        dependencies={"space": selection.space},
    )
    support = tree.support[:-1]  # without the root, which every resample contains
    strong_count = (support >= STRONG_SUPPORT_THRESHOLD).sum()
    headline.write(
        f"Branches join further left where {selection.sample_noun} "
        f"{selection.measure.closeness_clause}. Firm branches: "
        f"**{strong_count:,} of {len(support):,}**."
    )
    show_chart(plot_dendrogram(tree, colour_values), f"Tree of likeness by {selection.title}")
    st.caption(
        f"The tree was grown {BOOTSTRAP_RESAMPLES} more times on features drawn at random. A "
        "branch's number says how often it came back (bootstrap support); under "
        f"{100 * STRONG_SUPPORT_THRESHOLD:.0f} it may be chance.{_M_DISTANCE_NOTE * selection.is_m}"
    )
    show_table_downloads(selection)


def show_projection() -> None:
    headline, selection = st.container(), choose_samples(_MAX_PROJECTED_POINTS)
    colour_values = choose_colour_values(selection)
    projection = compute_cached(
        "Drawing the map",
        _project_samples,
        selection.parameters,
        selection.rows,
        dependencies={"space": selection.space},
    )
    headline.write(
        f"Points lie close where {selection.sample_noun} {selection.measure.closeness_clause}."
    )
    if projection.excluded_names:
        cause = "have no words"
        if selection.is_m:
            cause = "share no non-standard word with those on the map"
        names = format_list(projection.excluded_names, max_items=_MAX_LISTED_NAMES)
        st.info(f"Not placeable, since they {cause}: {escape_markdown(names)}.")
    figure = plot_projection(projection, colour_values, selection.samples.is_anonymous)
    show_chart(figure, f"Map of likeness by {selection.title}")
    directions = [
        f"**{direction}**: {format_list(f'“{escape_markdown(word)}”' for word in words)}"
        for direction, words in projection.correlated_features.items()
        if words
    ]
    if directions:
        st.write(f"The words that pull {'; '.join(directions)}.")
    variance_ratios = projection.explained_variance_ratio
    st.caption(
        f"A flat map is only approximate: left to right it shows {variance_ratios[0]:.0%} of the "
        f"differences, and bottom to top {variance_ratios[1]:.0%}. Hover over a point for its name."
        f"{_M_DISTANCE_NOTE * selection.is_m}"
    )
    show_table_downloads(selection)


def show_author_pair() -> None:
    corpus, settings = require_corpus(min_author_count=2), get_workspace().settings
    statistics = compute_cached("Scanning", corpus_statistics, corpus, settings)
    authors = statistics.authors.set_index("author")
    choose_author = partial(create_persistent_widget, st.selectbox, is_author=True)
    with st.container(horizontal=True, gap="medium"):
        names = authors.index.tolist()
        first = choose_author("Author", key="similarity_a", default=names[0], options=names)
        names.remove(first)
        second = choose_author("Beside", key="similarity_b", default=names[0], options=names)
        balanced = choose_m_form()
    comparison = compute_cached("Counting", Comparison.of, corpus, "author", settings)
    rates = compute_cached("Counting categories", category_rates, corpus, settings)
    left, right = st.columns(2, gap="medium")
    with left:
        selected_words = [_show_shared_marks(comparison, (first, second), balanced)]
    with right:
        title = f"Marks of {first} and {second} by category"
        show_chart(plot_category_rates(rates[[first, second]]), title)
    for index, column in enumerate(st.columns(2)):
        author, other_author = (second, first) if index else (first, second)
        with column:
            label = shorten_labels([author, other_author], SHORT_LABEL_LENGTH)[0]
            st.subheader(f"More like {escape_markdown(label)}")
            n, word_count = authors["N"][author], authors["words"][author]
            st.write(
                f"N = {n:.3f} in {word_count:,} words." if word_count else "No text is scored."
            )
            words = compute_cached(
                "Comparing", distinctive_words, corpus, author, settings, other_author
            )
            selected_words.append(choose_distinctive_word(words, f"distinctive-{index + 1}"))
    st.caption(DISTINCTIVE_WORDS_CAPTION)
    if word := next(filter(None, selected_words), None):
        show_word_uses(word, merge_runs=True)


def _compute_matrix(selection: SimilaritySelection, rows: np.ndarray) -> pd.DataFrame:
    """Return the distances or similarities among `rows`, whichever the measure reports."""
    if selection.measure.is_distance:
        return selection.space.compute_distances(rows)
    return selection.space.compute_similarities(rows)


def _describe_closest_pair(selection: SimilaritySelection, pair: tuple[str, str]) -> str:
    measure = selection.measure
    value = _compute_matrix(selection, selection.space.names.get_indexer(pd.Index(pair))).iat[0, 1]
    name, level = (measure.value_label, "low") if measure.is_distance else (selection.title, "high")
    meaning = f"{name} is {level} where two {selection.sample_noun} {measure.closeness_clause}."
    if not (measure.is_distance or value):
        return meaning
    scope = "Here"
    if len(selection.rows) < len(selection.samples):
        scope = f"Among all {len(selection.samples):,}"
        if selection.closest_pair is None:
            scope = f"Among the {len(selection.rows):,} shown"
    return f"{meaning} {scope} it is {level}est for {_format_pair(pair)}, at {value:.3f}."


def _format_pair(pair: tuple[str, str]) -> str:
    return f"**{escape_markdown(pair[0])}** and **{escape_markdown(pair[1])}**"


def _choose_cell(names: list[str], default_pair: list[str]) -> tuple[str, str]:
    left, right = st.columns(2)
    row = create_persistent_widget(
        left.selectbox, "Row", key=_ROW_KEY, default=default_pair[0], options=names, is_author=True
    )
    column = create_persistent_widget(
        right.selectbox,
        "Column",
        key=_COLUMN_KEY,
        default=next(name for name in reversed(default_pair) if name != row),
        options=[name for name in names if name != row],
        is_author=True,
    )
    return row, column


def _show_matrix(
    matrix: pd.DataFrame, selection: SimilaritySelection, pair: tuple[str, str]
) -> None:
    names, choices = matrix.index.tolist(), get_workspace().choices
    # Plotly stores a selection by position, and a second click deselects it. So each click is
    # converted to names at once, and a new key replaces the chart with an unselected one.
    key = f"heatmap_{compute_content_key(names)}_{st.session_state.get(_CLICK_COUNT_KEY, 0)}"

    def handle_click() -> None:
        st.session_state[_CLICK_COUNT_KEY] = st.session_state.get(_CLICK_COUNT_KEY, 0) + 1
        for point in st.session_state[key].selection.points:
            row, column = names[round(point["y"])], names[round(point["x"])]
            if row != column:
                get_author_id = get_workspace().case.edits.get_author_id
                choices.update({_ROW_KEY: get_author_id(row), _COLUMN_KEY: get_author_id(column)})

    figure, title = plot_heatmap(matrix, selection.measure, pair), f"Heatmap of {selection.title}"
    show_chart(figure, title, key=key, on_select=handle_click, selection_mode="points")
    st.caption("Stronger colour is more alike. Click a cell to list its words.")


def _show_shared_marks(comparison: Comparison, pair: tuple[str, str], balanced: bool) -> str | None:
    """Render the terms of the pair's M, and return the selected word."""
    terms = comparison.shared(*pair, balanced)
    if terms.empty:
        st.write(f"{_format_pair(pair)} share no non-standard word, so **M = 0**.")
        return None
    first_count, second_count = map(comparison.count_marks, pair)
    st.write(
        f"{_format_pair(pair)}: **M = {terms['part'].sum():.3f}** ({M_FORM_LABELS[balanced]}). "
        f"Shared non-standard words: {len(terms):,}. "
        f"Marks in all: {first_count:,} and {second_count:,}."
    )
    return _choose_term(terms.drop(columns="product"), pair, "uses", "part of M", "%d")


def _show_agreements(
    selection: SimilaritySelection, pair: tuple[str, str], distance: float
) -> str | None:
    """Render the words that reduce the pair's distance, and return the selected word."""
    st.write(
        f"{_format_pair(pair)}: **{selection.measure.value_label} = {distance:.3f}**, on a "
        "scale from 0 (identical) to 2 (opposite). Compare it only with the other cells here."
    )
    agreements = selection.space.compute_agreements(*pair).query("weight > 0")
    if len(selection.samples) < 3 or agreements.empty:
        return None
    st.write(
        "These are the common words that both use more, or both less, than the others, in percent "
        "of their words."
    )
    return _choose_term(agreements, pair, "percent", "weight", "%.2f")


def _choose_term(
    terms: pd.DataFrame,
    pair: tuple[str, str],
    unit: str,
    contribution_label: str,
    number_format: str,
) -> str | None:
    """Render `terms`, whose columns are the word, its two frequencies and its contribution."""
    frequency_columns = [f"{unit}: {name}" for name in pair]
    headers = shorten_labels(pair, _MAX_HEADER_LENGTH)
    column_config = {
        name: st.column_config.NumberColumn(
            header, width=_NUMBER_COLUMN_PIXELS, format=number_format
        )
        for name, header in zip(frequency_columns, headers, strict=True)
    }
    column_config["word"] = st.column_config.TextColumn(width=_WORD_COLUMN_PIXELS)
    column_config[contribution_label] = st.column_config.NumberColumn(
        format="%.4f", width=_NUMBER_COLUMN_PIXELS + 8
    )
    table = terms.set_axis(["word", *frequency_columns, contribution_label], axis="columns")
    return choose_row(
        table,
        "shared-words",
        table["word"],
        key=_WORD_KEY,
        title=f"Words of {pair[0]} and {pair[1]}",
        column_config=column_config,
    )


def _show_single_texts(samples: SampleSet, pair: tuple[str, str], shared_words: set[str]) -> None:
    """Render each sample of `pair` that consists of one text, with `shared_words` highlighted."""
    rows = [texts.iloc[0] for name in pair if len(texts := samples.get_texts(name)) == 1]
    if not rows:
        return
    for index, (column, row) in enumerate(zip(st.columns(len(rows)), rows, strict=True)):
        with column:
            has_author = not pd.isna(row["author"])
            author = f"by {escape_markdown(row['author'])}" if has_author else "no author"
            st.write(f"**{escape_markdown(row['id'])}**, {author}")
            (result,) = scan_texts(Batch([row["text"]], [row["id"]]), get_workspace().settings)
            marks = [
                mark
                for mark in result.marks
                if truncate_runs(fold_spelling(mark.text)) in shared_words
            ]
            show_text(result.text, build_mark_spans(marks), key=f"compared_{index}")


def _build_comparison(_cache_key: object, settings: Settings, samples: SampleSet) -> Comparison:
    return Comparison.from_samples(samples, settings)


def _build_tree(
    _cache_key: SpaceParameters, rows: np.ndarray, space: SimilaritySpace
) -> BootstrapTree:
    return space.build_tree(rows)


def _project_samples(
    _cache_key: SpaceParameters, rows: np.ndarray, space: SimilaritySpace
) -> PlanarProjection:
    return space.project(rows)
