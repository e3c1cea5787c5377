"""Behaviour that clustering, linking and segmentation share."""

import joblib
import numpy as np
import pandas as pd
import pytest
lazy from distributed import Client, get_task_stream

import nonstd
from nonstd.progress import use_progress_listener
from nonstd.scoring import embedding
from nonstd.tasks.attribution.pipeline import attribute_segments
from nonstd.tasks.clustering.pipeline import explain_group
from nonstd.tasks.findings import TOO_LITTLE_TEXT
from nonstd.tasks.linking.pipeline import explain_link, link_corpus
from nonstd.tasks.linking.results import LinkingResult
from nonstd.tasks.segmentation import explain_change

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def phone():
    return nonstd.read("demo-phone")


@pytest.fixture(scope="module")
def suggestions():
    return nonstd.read("demo-suggestions")


@pytest.fixture(scope="module")
def accounts():
    return nonstd.read("demo-accounts")


def get_highlighted_strings(explanation):
    return {explanation.text[span.start : span.end] for span in explanation.evidence.shades}


def test_only_segments_by_other_writers_than_the_account_owner_are_attributed(phone):
    demo = nonstd.read("demo").to_frame()
    history = phone.to_frame().assign(author="Maya")
    known = nonstd.Corpus(pd.concat([demo[demo["author"] != "Maya"], history]))
    answers = attribute_segments(nonstd.segment(phone.texts), nonstd.Corpus(history), known)
    assert [answer and answer.author for answer in answers] == [None, "Dev", None]


def test_group_explanation_highlights_habits(suggestions):
    result = nonstd.cluster(suggestions.texts)
    explanation = explain_group(suggestions, result, int(result.labels[1]), 1)
    assert explanation.text == suggestions.texts[1]
    assert "i" in get_highlighted_strings(explanation) and explanation.habits


def test_link_explanation_highlights_habits(accounts):
    result = link_corpus(accounts)
    pair_index = result.get_pair_index("PrizeMarrows", "happy_customer_77")
    explanation = explain_link(accounts, result, pair_index)
    assert "u" in get_highlighted_strings(explanation)
    assert all(habit.weight > 0 for habit in explanation.habits)


def test_change_explanation_starts_the_new_writer_at_the_boundary(phone):
    result = nonstd.segment(phone.texts)
    explanation = explain_change(phone, result, 0)
    following_text = explanation.text[explanation.change_offset :]
    assert following_text.startswith(phone.texts[result.boundaries[0]])
    assert any("“u”" in habit.description and habit.weight < 0 for habit in explanation.habits)


def test_dask_backend_gives_the_same_results(monkeypatch, suggestions, accounts, phone):
    def run_tasks():
        return (
            nonstd.cluster(list(suggestions.texts)).labels.tolist(),
            nonstd.link(list(accounts.texts), accounts.authors).a,
            nonstd.segment(list(phone.texts)).boundaries,
        )

    expected = run_tasks()
    monkeypatch.setattr(embedding, "_PARALLEL_BLOCK_CHARACTERS", 2_500)
    options = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1"}
    with Client(dashboard_address=None, **options), joblib.parallel_config(backend="dask"):
        with get_task_stream() as stream:
            assert run_tasks() == expected
        assert stream.data


@pytest.mark.parametrize("task_name", ["cluster", "segment"])
def test_progress_listener_can_cancel(task_name, phone):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    with use_progress_listener(raise_interrupt), pytest.raises(KeyboardInterrupt):
        getattr(nonstd, task_name)(list(phone.texts))


def test_too_little_text_is_not_reported_as_a_negative_result():
    texts = ["ok", "lol yes", "no way", "c u"]
    results = nonstd.segment(texts), nonstd.cluster(texts), LinkingResult((), (), np.zeros(0), 0)
    assert [result.headline for result in results] == [TOO_LITTLE_TEXT] * 3
    assert not any("alike enough" in result.sentence for result in results)
