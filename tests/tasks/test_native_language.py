import pickle

import msgspec
import pytest

import nonstd
from nonstd.evidence.ranking import CandidateRanker
from nonstd.tasks.native_language import (
    LanguageAnswer,
    LanguageOutcome,
    exclude_own_author,
    rank_languages,
)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def essays():
    return nonstd.read("demo-languages")


def identify_language(known, text, method="fusion"):
    known, note = exclude_own_author(known, text)
    return rank_languages(CandidateRanker(method).fit(known, "native_language"), text, note)


def test_known_essay_is_ranked_without_its_author(essays):
    known, note = exclude_own_author(essays, essays.texts[0].upper())
    assert set(essays.ids) - set(known.ids) == {"writer-01-phones", "writer-01-learning"}
    answer = identify_language(essays, essays.texts[0])
    assert answer.warnings[0] == note
    assert answer.outcome in (LanguageOutcome.CLEAR, LanguageOutcome.UNCLEAR)
    assert sum(candidate.probability for candidate in answer.ranking) == pytest.approx(1)
    assert msgspec.json.decode(msgspec.json.encode(answer), type=LanguageAnswer) == answer
    assert pickle.loads(pickle.dumps(answer)) == answer


def test_few_authors_give_no_probabilities(essays):
    rows = essays.to_frame().groupby("native_language").head(3).index
    answer = identify_language(essays.take(rows), essays.texts[-1])
    assert (answer.outcome, answer.language) == (LanguageOutcome.TOO_FEW_AUTHORS, None)
    assert all(row.probability is None and "%" not in row.shown for row in answer.ranking)


def test_one_rare_language_does_not_suppress_the_others(essays):
    frame = essays.to_frame()
    is_dropped = frame["native_language"].eq("Persian") & frame.duplicated("native_language")
    answer = identify_language(essays.take(~is_dropped), essays.texts[0])
    assert answer.ranking[0].author == "Turkish" and answer.ranking[0].probability
    assert answer.rare_languages == ("Persian",)


def test_uncalibrated_method_and_empty_text_name_no_language(essays):
    answer = identify_language(essays, essays.texts[0], "delta")
    assert (answer.outcome, answer.language) == (LanguageOutcome.UNCALIBRATED, None)
    answer = identify_language(essays, "", "delta")
    assert (answer.outcome, answer.ranking, answer.evidence) == (LanguageOutcome.UNSCORED, (), None)
