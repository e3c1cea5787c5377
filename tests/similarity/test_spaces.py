from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import nonstd
from nonstd.presentation.charts.similarity import plot_dendrogram, plot_heatmap, plot_projection
from nonstd.similarity.layout import (
    compute_classical_scaling,
    compute_cosine_distances,
    find_extreme_pair,
)
from nonstd.similarity.pairs import alike_pairs
from nonstd.similarity.samples import SampleSet
from nonstd.similarity.spaces import MEASURES, build_similarity_space


def build_corpus_from_rows(*rows, columns=("id", "author", "text")):
    return nonstd.Corpus(pd.DataFrame(rows, columns=columns))


@pytest.fixture
def build_space(build_corpus):
    def build_space(measure="m", **texts_by_author):
        return build_similarity_space(
            SampleSet.from_corpora(build_corpus(**texts_by_author)), measure
        )

    return build_space


@pytest.fixture
def m_space(build_space):
    return build_space(
        ann=["lol omg", "lol"], bob=["idk btw"], cat=["lol omg idk"], dan=["btw idk"], eve=["hi"]
    )


@pytest.fixture(scope="module")
def demo_samples():
    return SampleSet.from_corpora(nonstd.read("demo"), nonstd.read("demo-questioned"))


def test_anonymous_text_is_separate_sample_even_if_id_equals_an_author():
    columns = ("id", "author", "text", "topic")
    known = build_corpus_from_rows(
        ("1", "ann", "lol", "x"), ("2", "ann", "omg", "y"), columns=columns
    )
    anonymous = build_corpus_from_rows(("ann", None, "lol btw"), ("q", None, "btw"))
    samples = SampleSet.from_corpora(known, anonymous)
    assert samples.is_anonymous.to_dict() == {"ann": False, "ann (no author)": True, "q": True}
    assert samples.get_metadata("topic").tolist() == ["(several)", "(none)", "(none)"]
    m = build_similarity_space(samples).compute_similarities()
    assert m.loc["ann", "ann (no author)"] == pytest.approx(np.log(2) ** 2 / 4)
    assert m.loc["q", "ann (no author)"] == pytest.approx(np.log(2) ** 2 / 3)


def test_many_distinct_numbers_are_binned():
    rows = [(f"{age:02}", "ann", "hi", str(age)) for age in range(1, 21)]
    corpus = build_corpus_from_rows(*rows, columns=("id", "author", "text", "age"))
    labels = SampleSet.from_corpora(corpus, by="id").get_metadata("age")
    assert labels.tolist()[7:13] == ["5 to 8", *["9 to 12"] * 4, "13 to 16"]


def test_similar_authors_are_adjacent_in_leaf_order(m_space):
    order = m_space.names[m_space.order_rows(np.arange(5))].tolist()
    assert abs(order.index("ann") - order.index("cat")) == 1
    assert abs(order.index("bob") - order.index("dan")) == 1
    assert set(find_extreme_pair(m_space.compute_similarities(), highest=True)) == {"bob", "dan"}


def test_nearest_rows_include_query_and_required_rows(m_space):
    names = m_space.names
    assert names[m_space.find_nearest("ann", 2)].tolist() == ["ann", "cat"]
    assert names[m_space.find_nearest("ann", 2, required_rows=[4])].tolist() == ["ann", "eve"]
    assert "eve" in names[m_space.find_nearest("eve", 2)]


def test_classical_scaling_preserves_distances_of_three_points():
    distances = compute_cosine_distances(np.array([[4.0, 3, 0], [3, 4, 1], [0, 1, 4]]))
    assert distances.tolist() == [[0, 0.25, 1], [0.25, 0, 0.75], [1, 0.75, 0]]
    points, explained_variance_ratio = compute_classical_scaling(distances)
    assert squareform(pdist(points)) == pytest.approx(distances)
    assert explained_variance_ratio.sum() == pytest.approx(1)


def test_cosine_delta_matches_scipy_on_frequency_table(demo_samples):
    space = build_similarity_space(demo_samples, "delta", vocabulary_size=50)
    rates, distances = space.get_frequency_table(), space.compute_distances()
    assert rates.shape == (13, 50) and rates.columns[0] == "the"
    expected = squareform(pdist((rates - rates.mean()) / rates.std(), "cosine"))
    assert distances.to_numpy() == pytest.approx(expected)
    cosine = space.compute_agreements("Ron", "ransom-note")["weight"].sum()
    assert 1 - cosine == pytest.approx(distances.loc["Ron", "ransom-note"])


def test_frequencies_are_percentages_of_words(build_corpus):
    samples = SampleSet.from_corpora(build_corpus(ann=["the cat, the dog"], bob=["The end"]))
    space = build_similarity_space(samples, "delta", vocabulary_size=1)
    assert space.get_frequency_table()["the"].tolist() == [50, 50]


def test_bootstrap_support_is_one_for_true_clusters_and_zero_for_ties(build_space):
    first, second = ["lol omg btw idk tbh smh imo"], ["u ur pls thx coz luv wat"]
    tree = build_space(a=first, b=first, c=first, x=second, y=second).build_tree()
    by_size = sorted(zip(tree.linkage[:, 3], tree.support, strict=True))
    assert [support for _, support in by_size] == pytest.approx([0, 1, 1, 1], abs=0.03)


def test_projection_lists_correlated_words_per_direction(build_space):
    texts = {"a": ["lol lol the"], "b": ["lol the lol"], "x": ["btw btw the"], "y": ["the btw btw"]}
    projection = build_space("delta", **texts).project()
    directions = ("right", "left") if projection.points["x"]["a"] > 0 else ("left", "right")
    assert [projection.correlated_features[key] for key in directions] == [["lol"], ["btw"]]


@pytest.mark.slow
@pytest.mark.parametrize("measure", MEASURES)
def test_questioned_texts_appear_in_every_chart(demo_samples, measure):
    space, authors = (
        build_similarity_space(demo_samples, measure),
        demo_samples.get_metadata("author"),
    )
    layout = plot_heatmap(
        space.compute_distances(), MEASURES[measure], ("Bea", "ransom-note")
    ).layout
    assert layout.xaxis.ticktext[round(layout.shapes[0].x0 + 0.5)] == "ransom-note"
    dendrogram = plot_dendrogram(space.build_tree(resample_count=3), authors)
    assert "ransom-note" in dendrogram.layout.yaxis.ticktext
    figure = plot_projection(space.project(), authors, demo_samples.is_anonymous)
    assert "ransom-note" in [label.text for label in figure.layout.annotations]
    # Two of the five questioned texts share no mark with any other sample.
    assert len(figure.data[-1].x) == (3 if measure == "m" else 5)
    assert figure.data[-1].name == "(no author)"


@pytest.mark.slow
def test_two_samples_have_style_distance_but_no_delta(build_space):
    demo = nonstd.read("demo")
    ron, maya = (" ".join(demo.texts.take(demo.authors == name)[:5]) for name in ("Ron", "Maya"))
    near_duplicates = {"a": [ron], "b": [f"{ron} and so on"]}
    assert build_space("style", **near_duplicates).compute_distances().iat[0, 1] < 0.05
    assert 0.5 < build_space("style", a=[ron], b=[maya]).compute_distances().iat[0, 1] < 1.5
    for texts in (near_duplicates, {"a": [ron], "b": [ron], "c": [maya]}):
        with pytest.raises(nonstd.InputError, match="at least 3"):
            build_space("delta", **texts).compute_distances()


def test_projection_excludes_disconnected_samples(m_space, build_space):
    projection = m_space.project()
    assert projection.points.index.tolist() == ["ann", "bob", "cat", "dan"]
    assert projection.excluded_names == ["eve"]
    disconnected = build_space(a=["lol"], b=["lol omg"], c=["omg"], x=["btw"], y=["btw"])
    assert disconnected.project().excluded_names == ["x", "y"]
    with pytest.raises(nonstd.InputError, match="placed"):
        build_space(a=["lol"], b=["omg"]).project()


@pytest.mark.slow
@pytest.mark.parametrize("block_size", [1, 4, 500])
@pytest.mark.parametrize("measure", MEASURES)
def test_blockwise_closest_pair_matches_full_table(demo_samples, measure, block_size, monkeypatch):
    space = build_similarity_space(demo_samples, measure)
    table = space.compute_similarities()
    pairs = combinations(table.index, 2)
    monkeypatch.setattr("nonstd.similarity.spaces._ROWS_PER_BLOCK", block_size)
    assert space.find_closest_pair() == max(pairs, key=lambda pair: table.at[pair])


def test_m_does_not_depend_on_block_size(demo_samples, monkeypatch):
    expected = build_similarity_space(demo_samples).compute_similarities()
    monkeypatch.setattr("nonstd.similarity.measures._CELLS_PER_BLOCK", 40)
    assert build_similarity_space(demo_samples).compute_similarities().equals(expected)


@pytest.mark.slow
def test_alike_pairs_ranks_the_sock_puppet_first_and_not_the_reposter():
    result = alike_pairs(nonstd.read("demo-accounts"))
    pairs = result.to_frame()
    assert pairs[["a", "b"]].iloc[0].tolist() == ["PrizeMarrows", "happy_customer_77"]
    assert len(pairs) == 9 * 8 // 2 and pairs["distance"].is_monotonic_increasing
    assert "PrizeMarrows" in result.sentence and "happy_customer_77" in result.sentence
