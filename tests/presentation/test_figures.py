"""Every chart can be exported for print, keeps its labels, and is legible in greyscale."""

import html
import inspect
import io
import json
import pkgutil
from importlib import import_module
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from PIL import Image

from nonstd.evidence.results import Candidate
from nonstd.presentation import charts
from nonstd.presentation.charts import attribution, discovery, evaluation, similarity, words
from nonstd.presentation.charts.style import apply_layout, compute_min_width
from nonstd.presentation.figures.drawing import draw_chart
from nonstd.presentation.figures.export import figure_file, serialize_chart
from nonstd.scoring.change_points import ChangePoint, WriterSegment
from nonstd.similarity.spaces import MEASURES
from nonstd.tasks.attribution.results import Answer, Outcome, Validation
from nonstd.tasks.clustering.results import ClusteringResult, TextGroup
from nonstd.tasks.linking.results import LinkingResult
from nonstd.tasks.segmentation import SegmentationResult

NAMES = ["Ann", "<b>Bo</b> & $5 or $6", "007"]
MATRIX = pd.DataFrame([[9, 1, 0], [1, 9, 2], [0, 2, 9]], NAMES, NAMES)
ACCURACIES = pd.DataFrame(
    {"accuracy": [0.9, 0.6, 0.4], "low": [0.8, 0.5, 0.3], "high": [1, 0.7, 0.5]}
)
METHODS = ACCURACIES.assign(method=NAMES, baseline=0.3, seconds=1.5, validity=[1, 0.8, 0.5])
CURVES = pd.concat(
    ACCURACIES.assign(series=name, x=[2, 4, 6], accuracy=ACCURACIES["accuracy"] - 0.03 * index)
    for index, name in enumerate(["first", "second"])
)
TRIALS = SimpleNamespace(
    thresholds=(-1, 0, 1), same_at_least=(1, 0.9, 0.4), different_at_least=(1, 0.2, 0)
)
GROUPS = ClusteringResult(
    np.array([0, 0, 1]), (TextGroup((0, 1), 0.9),), ("",) * 3, np.eye(3)[:, :2]
)
LINKS = LinkingResult(tuple(NAMES[:2]), tuple(NAMES[1:]), np.array([1.5, -2]), 3)
CHANGES = SegmentationResult(
    (ChangePoint(2, 1, 2, 3.0),),
    (WriterSegment(0, 2, 0, 50), WriterSegment(2, 3, 1, 30)),
    False,
    False,
    np.eye(3)[:, :2],
)
TREE = SimpleNamespace(
    names=np.array(NAMES),
    linkage=np.array([[0, 1, 0.4, 2], [2, 3, 1, 3]]),
    support=np.array([0.6, 1]),
)
PROJECTION = SimpleNamespace(
    points=pd.DataFrame({"x": [0, 1, 3], "y": [2, 0, 1]}, NAMES),
    correlated_features={"left": ["u"], "up": ["lol"]},
)
CATEGORIES = pd.Series(["red", "red", "blue"], NAMES)
RANKING = tuple(
    Candidate(name, 1, p, f"{p:.0%}", 9) for name, p in zip(NAMES, (0.7, 0.2, 0.1), strict=True)
)

# Example arguments for every chart function.
CHART_ARGUMENTS = {
    attribution.plot_candidates: (RANKING,),
    attribution.plot_answer: (Answer("Ann", Outcome.NAMED, "", RANKING, 3, "fusion", 50, (), 0.1),),
    evaluation.plot_accuracy: (METHODS,),
    evaluation.plot_class_accuracy: (ACCURACIES.assign(**{"class": NAMES}),),
    evaluation.plot_validity: (METHODS,),
    evaluation.plot_confusion_matrix: (MATRIX, "author"),
    evaluation.plot_reliability: (
        ACCURACIES.assign(confidence=[0.95, 0.6, 0.3], texts=[90, 9, 3]),
    ),
    evaluation.plot_accuracy_by_length: (
        ACCURACIES.assign(words=["1-9", "10-49", "50+"], texts=9),
    ),
    evaluation.plot_experiment: (CURVES, "Authors"),
    evaluation.plot_class_markers: (
        pd.DataFrame({"feature": NAMES, "effect": [1.2, -0.8, 0.3], "here": "2", "elsewhere": "1"}),
    ),
    similarity.plot_heatmap: (MATRIX, MEASURES["m"], ("Ann", "007")),
    similarity.plot_dendrogram: (TREE, CATEGORIES),
    similarity.plot_projection: (PROJECTION, CATEGORIES, CATEGORIES == "red"),
    attribution.plot_validation: ([Validation(40, 25, 36, 30, 1, 20, 2)],),
    discovery.plot_clusters: (GROUPS, NAMES),
    discovery.plot_links: (LINKS,),
    discovery.plot_segmentation: (CHANGES, ["2024-01-01"] * 3),
    attribution.plot_tippett: (TRIALS, 0.5),
    words.ranked_bars: (NAMES, [1200, 30, 4], "Uses"),
    words.plot_n_histogram: (pd.Series([0.0, 0.1, 0.1, 0.3]), "texts"),
    words.plot_category_rates: (MATRIX.iloc[:, :2],),
    words.plot_spelling_choices: (MATRIX,),
    words.plot_rates_over_time: (
        {
            "All": pd.DataFrame(
                {"date": pd.to_datetime(["2024-01-01", "2024-02-01"]), "rate": [1.0, 2.5]}
            ).assign(uses=3, words=900)
        },
    ),
    words.plot_keyness: (
        pd.DataFrame({"word": NAMES, "log ratio": [3, 1, -2], "uses": 4, "others' uses": 1}),
        *NAMES[:2],
    ),
}


def extract_svg_texts(svg):
    elements = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(element.itertext()) for element in elements]


def draw_axes(chart):
    return draw_chart(json.loads(serialize_chart(chart)), "", 100).axes[0]


def test_every_chart_has_example_arguments():
    modules = pkgutil.iter_modules(charts.__path__, f"{charts.__name__}.")
    chart_functions = {
        function
        for module in (import_module(info.name) for info in modules)
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if function.__annotations__.get("return") in (go.Figure, "go.Figure")
        and not name.startswith("_")
    }
    assert chart_functions - {apply_layout} == set(CHART_ARGUMENTS)


@pytest.mark.slow
@pytest.mark.parametrize("function", CHART_ARGUMENTS, ids=lambda function: function.__name__)
def test_svg_has_title_axis_titles_and_legend(function):
    chart = function(*CHART_ARGUMENTS[function])
    svg_texts = " ".join(extract_svg_texts(figure_file(chart, "svg", "What it shows")))
    axes = (chart.layout.xaxis, chart.layout.yaxis)
    expected_texts = ["What it shows", *(axis.title.text for axis in axes)]
    if chart.layout.showlegend is not False and len(chart.data) > 1:
        expected_texts += [trace.name for trace in chart.data if trace.showlegend is not False]
    for expected in filter(None, expected_texts):
        assert html.unescape(expected.replace("<br>", " ")) in svg_texts


@pytest.mark.slow
def test_png_resolution_is_300_dpi():
    image = Image.open(
        io.BytesIO(figure_file(words.plot_category_rates(MATRIX.iloc[:, :2]), "png"))
    )
    assert (round(image.info["dpi"][0]), image.width) == (300, 1950)


def test_labels_are_rendered_verbatim():
    names = ["<b>z</b> $5 $6", "007", "a\x00b", "\U000f0000"]
    svg_texts = extract_svg_texts(
        figure_file(words.ranked_bars(names, [1200, 3, 2, 1], "Uses"), "svg")
    )
    assert {"<b>z</b> $5 $6", "007", "a[U+0000]b", "[U+F0000]", "1,200"} <= set(svg_texts)


def test_stacked_bars_have_cumulative_offsets():
    bars = draw_axes(evaluation.plot_validity(METHODS)).patches
    last_row = [(bar.get_x(), bar.get_width()) for bar in bars if bar.get_center()[1] > 1.5]
    assert np.array(last_row) == pytest.approx(np.array([(0, 0.4), (0.4, 0.1), (0.5, 0.5)]))


def test_series_are_distinct_in_greyscale():
    spellings = pd.DataFrame([range(1, 8)], ["Ann"], list("abcdefg"))
    bars = draw_axes(words.plot_spelling_choices(spellings)).patches
    lightness = [round(np.dot(bar.get_facecolor()[:3], (0.3, 0.59, 0.11)), 1) for bar in bars]
    assert len({bar.get_hatch() or shade for bar, shade in zip(bars, lightness, strict=True)}) == 7
    lines = draw_axes(attribution.plot_tippett(TRIALS)).lines[:2]
    assert lines[0].get_linestyle() != lines[1].get_linestyle()


def test_date_and_category_axes_are_converted():
    days = pd.to_datetime(["2024-01-01", "2024-01-11"])
    axes = draw_axes(apply_layout(go.Figure(go.Scatter(x=days, y=["b", "a"], mode="lines"))))
    assert np.diff(axes.lines[0].get_xydata(), axis=0).tolist() == [[10, 1]]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["b", "a"]


def test_unsupported_trace_type_is_rejected():
    with pytest.raises(ValueError, match="pie"):
        figure_file(go.Figure(go.Pie(values=[1, 2])), "svg")


def test_only_heatmaps_have_minimum_width():
    assert compute_min_width(evaluation.plot_accuracy(METHODS)) == 0
    assert (
        compute_min_width(
            evaluation.plot_confusion_matrix(pd.DataFrame(np.eye(30, dtype=int)), "a")
        )
        > 390
    )
