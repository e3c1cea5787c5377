"""The Similarity page's controls: the samples, the measure, the displayed subset and downloads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from nonstd.corpus.corpus import Corpus
from nonstd.detection.settings import Settings
from nonstd.presentation.export import move_index_to_column
from nonstd.similarity.measures import DEFAULT_DELTA_WORDS
from nonstd.similarity.samples import SampleKey, SampleSet
from nonstd.similarity.spaces import (
    MAX_DELTA_WORDS,
    MAX_SEARCHED_SAMPLES,
    MEASURES,
    MeasureDescription,
    SimilaritySpace,
    build_similarity_space,
)
from nonstd.ui.outputs import offer_table_download
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.runtime.tasks import compute_cached
from nonstd.ui.widgets import (
    create_persistent_widget,
    escape_markdown,
    require_corpus,
    show_lazy_expander,
)

M_FORM_LABELS = {True: "balanced", False: "as published"}

_MAX_DOWNLOAD_ROWS = 2_000
_MAX_TEXT_OPTIONS = 1_000


@dataclass(frozen=True)
class SpaceParameters:
    """The inputs that determine a `SimilaritySpace`, and so its cache key."""

    corpora: list[Corpus]
    by: SampleKey
    measure_name: str  # a key of MEASURES
    vocabulary_size: int
    balanced: bool
    settings: Settings


@dataclass(frozen=True)
class SimilaritySelection:
    """The state of the controls, with the space that it selects."""

    parameters: SpaceParameters
    samples: SampleSet
    space: SimilaritySpace
    rows: np.ndarray  # indices of the displayed samples
    closest_pair: tuple[str, str] | None  # among all samples; None unless it was searched for
    controls: DeltaGenerator  # the container, to which a view can add widgets

    @property
    def is_m(self) -> bool:
        return self.parameters.measure_name == "m"

    @property
    def measure(self) -> MeasureDescription:
        return MEASURES[self.parameters.measure_name]

    @property
    def title(self) -> str:
        """The measure's title, including the form of M."""
        return f"M ({M_FORM_LABELS[self.parameters.balanced]})" if self.is_m else self.measure.title

    @property
    def sample_noun(self) -> str:
        has_authors = self.parameters.by == "author" and len(get_workspace().known)
        return "authors" if has_authors else "texts"


def choose_samples(
    max_count: int, required_names: Sequence[str] = (), find_closest: bool = False
) -> SimilaritySelection:
    """Render the controls, and build the similarity space that they select.

    With more than `max_count` samples, the displayed ones are `required_names` and the nearest
    neighbours of a query sample that the user chooses. With `find_closest`, the closest pair is
    searched for, and the default query is one of its members.
    """
    workspace = get_workspace()
    if len(workspace.known) + len(workspace.questioned) < 2:
        require_corpus(min_author_count=2)
    controls = st.container(horizontal=True, gap="medium", vertical_alignment="bottom")
    with controls:
        parameters = _choose_parameters()
    samples = compute_cached("Gathering", _build_samples, parameters.corpora, parameters.by)
    space = compute_cached("Counting", _build_space, parameters, dependencies={"samples": samples})
    if not space.feature_count:
        st.info("These texts have no non-standard words, so every M is 0. Choose another measure.")
        st.stop()
    if space.unavailable_reason:
        st.info(space.unavailable_reason)
        st.stop()
    dependencies, closest_pair = {"space": space}, None
    if find_closest and len(samples) <= MAX_SEARCHED_SAMPLES:
        closest_pair = compute_cached(
            "Comparing every pair", _find_closest_pair, parameters, dependencies=dependencies
        )
    if parameters.measure_name == "delta" and (
        short_count := int((space.word_counts < space.feature_count / 2).sum())
    ):
        st.caption(
            f"Too short for {space.feature_count:,} words: {short_count:,} of {len(samples):,}. "
            "They come together for the words that they all lack. Take fewer words, or the style "
            "model."
        )
    rows = np.arange(len(space.names))
    if len(samples) > max_count:
        query_name = _choose_query(controls, samples, parameters.by, closest_pair)
        is_anonymous = samples.is_anonymous.to_numpy()
        is_required = samples.names.isin(required_names)
        if is_anonymous.sum() <= max_count // 2:
            is_required |= is_anonymous
        arguments = (parameters, query_name, max_count, np.flatnonzero(is_required))
        rows = compute_cached("Comparing", _find_nearest, *arguments, dependencies=dependencies)
        additions = ", with the chosen pair" * bool(required_names)
        if (is_required & is_anonymous).any():
            additions = ", with those that have no author"
        st.caption(
            f"{max_count:,} of {len(samples):,}: the nearest to "
            f"{escape_markdown(query_name)}{additions}."
        )
    return SimilaritySelection(parameters, samples, space, rows, closest_pair, controls)


def choose_m_form() -> bool:
    """Render the selector of M's form, and return whether the balanced form is selected."""
    explanation = (
        "As published, M is divided by both sides' marks, which favours those who have few. "
        "Balanced, it is divided by the logarithm."
    )
    labels = ["Balanced", "As published"]
    return _choose_segment("Form of M", "form", labels, labels[0], help=explanation) == labels[0]


def choose_colour_values(selection: SimilaritySelection) -> pd.Series:
    """Return each sample's value in the metadata column that the user colours by."""
    column = create_persistent_widget(
        selection.controls.selectbox,
        "Colour by",
        key="similarity_colour",
        default="author",
        options=[column for column in selection.samples.frame if column not in ("id", "text")],
        width=170,
    )
    return selection.samples.get_metadata(column)


def show_table_downloads(selection: SimilaritySelection) -> None:
    """Offer the matrices for all samples, or for the displayed ones if there are too many."""
    space, measure_name = selection.space, selection.parameters.measure_name
    rows = None if len(space.names) <= _MAX_DOWNLOAD_ROWS else selection.rows
    downloads: list[tuple[str, str, Callable[[np.ndarray | None], pd.DataFrame]]] = [
        ("Distances", f"distances-{measure_name}", space.compute_distances),
        ("Frequencies", f"frequencies-{measure_name}", space.get_frequency_table),
    ]
    if selection.is_m:
        file_name = "m-balanced" if selection.parameters.balanced else "m-as-published"
        downloads.insert(0, ("M", file_name, space.compute_similarities))

    def export_table(build_table: Callable[[np.ndarray | None], pd.DataFrame]) -> pd.DataFrame:
        return move_index_to_column(build_table(rows))

    def render_downloads() -> None:
        for title, file_name, build_table in downloads:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(title, width=110)
                offer_table_download(partial(export_table, build_table), file_name)
        st.caption(
            f"One row for each of the {selection.sample_noun}{'' if rows is None else ' drawn'}. "
            "Frequencies are in percent of the words. In R:"
        )
        read_call = f'read.csv("distances-{measure_name}.csv", row.names = 1, check.names = FALSE)'
        st.code(f'plot(hclust(as.dist({read_call}), "average"))', "r", wrap_lines=True)

    title = "Download the tables, for R or a spreadsheet"
    show_lazy_expander(title, "similarity_tables", render_downloads)


def _choose_parameters() -> SpaceParameters:
    workspace = get_workspace()
    author_count = len(workspace.known.author_names)
    units = ["Authors", "Single texts"]
    unit = _choose_segment("Compare", "of", units, units[author_count < 2])
    measure_names = {measure.title: name for name, measure in MEASURES.items()}
    measure_name = measure_names[_choose_segment("Measure", "measure", list(measure_names), "M")]
    vocabulary_size = DEFAULT_DELTA_WORDS
    if measure_name == "delta":
        vocabulary_size = create_persistent_widget(
            st.number_input,
            "Commonest words",
            key="similarity_words",
            default=DEFAULT_DELTA_WORDS,
            min_value=10,
            max_value=MAX_DELTA_WORDS,
            step=50,
            width=150,
        )
    balanced, includes_questioned = False, not author_count
    has_both_roles = author_count and len(workspace.questioned)
    if measure_name == "m" or has_both_roles:
        with st.popover("Options", icon=":material/tune:"):
            balanced = measure_name == "m" and choose_m_form()
            if has_both_roles:
                visibility = _choose_segment(
                    "Texts without an author", "unsigned", ["Shown", "Hidden"], "Shown"
                )
                includes_questioned = visibility == "Shown"
    corpora = [workspace.known, workspace.questioned] if includes_questioned else [workspace.known]
    by = "author" if unit == units[0] else "id"
    return SpaceParameters(corpora, by, measure_name, vocabulary_size, balanced, workspace.settings)


def _choose_segment(label: str, key: str, labels: list[str], default: str, **options: Any) -> str:
    options |= {"options": labels, "required": True}
    return create_persistent_widget(
        st.segmented_control, label, key=f"similarity_{key}", default=default, **options
    )


def _choose_query(
    container: DeltaGenerator,
    samples: SampleSet,
    by: SampleKey,
    closest_pair: tuple[str, str] | None,
) -> str:
    """Return the name of the sample whose nearest neighbours are displayed."""
    authors = samples.get_metadata("author")
    names = samples.names if by == "author" else authors.drop_duplicates().sort_values()
    default_author = min(authors[~samples.is_anonymous], default=next(iter(names)))
    if closest_pair:
        default_author = closest_pair[0] if by == "author" else authors[closest_pair[0]]
    author = create_persistent_widget(
        container.selectbox,
        "Around" if by == "author" else "Around a text by",
        key="similarity_centre",
        default=default_author,
        is_author=True,
        options=names.tolist(),
        width=200,
    )
    if by == "author":
        return author
    text_ids = samples.names[authors == author][:_MAX_TEXT_OPTIONS].tolist()
    if closest_pair and author == default_author:
        text_ids = list(dict.fromkeys([closest_pair[0], *text_ids]))
    return create_persistent_widget(
        container.selectbox,
        "Text",
        key="similarity_text",
        default=text_ids[0],
        options=text_ids,
        width=200,
    )


def _build_samples(corpora: list[Corpus], by: SampleKey) -> SampleSet:
    return SampleSet.from_corpora(*corpora, by=by)


def _build_space(parameters: SpaceParameters, samples: SampleSet) -> SimilaritySpace:
    return build_similarity_space(
        samples,
        parameters.measure_name,
        vocabulary_size=parameters.vocabulary_size,
        balanced=parameters.balanced,
        settings=parameters.settings,
    )


def _find_closest_pair(_cache_key: SpaceParameters, space: SimilaritySpace) -> tuple[str, str]:
    return space.find_closest_pair()


def _find_nearest(
    _cache_key: SpaceParameters,
    query_name: str,
    max_count: int,
    required_rows: np.ndarray,
    space: SimilaritySpace,
) -> np.ndarray:
    return space.find_nearest(query_name, max_count, required_rows)
