import random
import string

import pandas as pd
import pytest

import nonstd
from nonstd.corpus.corpus import Corpus
from nonstd.features.genre import GenreModel, have_different_genre_labels, is_nonsense
from nonstd.scoring.parameters import load_parameters

NEWS = (
    "The government said on Tuesday that exports of manufactured goods rose by 4.2 percent in the "
    'third quarter of 1997, despite a weakening of demand in the region. "The figures were '
    'encouraging," a spokesman for the ministry told reporters, adding that its forecast of '
    "12.5 billion in revenues remained unchanged. Analysts said the performance of the "
    "electronics industry, which accounts for 38 percent of shipments, had exceeded expectations. "
)


@pytest.fixture(scope="module")
def forum_model():
    demo = nonstd.read("demo")
    return GenreModel(demo.texts, demo.authors, load_parameters("kinds"))


@pytest.mark.slow
def test_news_differs_from_forum_posts(forum_model):
    distance = forum_model.compute_distance([NEWS * 3])
    assert distance.is_other_genre
    assert "far more long words" in distance.differences


@pytest.mark.slow
def test_other_authors_posts_match_the_genre_alone_and_pooled(forum_model):
    others = nonstd.read("demo-reference").to_frame()
    single = forum_model.compute_distances([text] for text in others["text"])
    pooled = forum_model.compute_distances(others.groupby("author")["text"].agg(list))
    assert sum(distance.is_other_genre for distance in single) <= 4
    assert not any(distance.is_other_genre for distance in pooled)


@pytest.mark.slow
def test_distance_to_a_nearer_reference_author_is_used():
    demo = nonstd.read("demo")
    texts, authors = [*demo.texts, NEWS * 3, NEWS * 2], [*demo.authors, "desk", "desk"]
    model = GenreModel(texts, authors, load_parameters("kinds"))
    desk, ron = model.compute_distances([[NEWS * 3]] * 2, ["desk", "Ron"])
    assert desk.distance < 0.3 < ron.distance
    assert model.compute_distance([NEWS * 3], "desk").distance < 0.3


@pytest.mark.slow
def test_nonsense_is_detected():
    rng = random.Random(0)
    letters = " ".join("".join(rng.choices(string.ascii_lowercase, k=5)) for _ in range(60))
    nouns = " ".join(rng.choices(NEWS.split(), k=400))
    nouns = " ".join(word for word in nouns.split() if len(word) > 7)
    numbers = ", ".join(map(str, range(1, 61)))
    assert is_nonsense([letters, numbers, nouns, "the cat " * 30, "lol " * 6, "!!! ???", ""]).all()
    assert not is_nonsense([NEWS, "c u l8r m8, gr8 2 hear", "Meeting moved. Call Friday."]).any()
    assert not is_nonsense(nonstd.read("demo").texts).any()


def test_genre_labels_differ_only_if_both_are_known():
    chat, mail, unknown = (
        Corpus(pd.DataFrame({"id": ["1"], "author": "a", "text": "x", "kind": genre}))
        for genre in ("chat", "mail", None)
    )
    assert have_different_genre_labels(chat, mail)
    pairs = ((chat, chat), (chat, unknown), (unknown, mail))
    assert not any(have_different_genre_labels(*pair) for pair in pairs)
