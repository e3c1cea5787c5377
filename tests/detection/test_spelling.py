import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz import process
from rapidfuzz.distance import OSA

from nonstd.detection.lexicon import load_common_words, load_english_frequencies
from nonstd.detection.spelling import score_typos


@pytest.mark.slow
def test_frequencies_match_wordfreq():
    from wordfreq import zipf_frequency

    for word in ("the", "journey", "definately"):
        assert load_english_frequencies()[word] == pytest.approx(
            zipf_frequency(word, "en"), abs=0.011
        )


@pytest.mark.slow
@given(st.sampled_from(["journey", "table", "because", "letter"]), st.data())
@settings(derandomize=True, deadline=None, max_examples=150)
def test_typo_score_is_positive_iff_common_word_is_within_one_edit(word, data):
    index = data.draw(st.integers(0, len(word)))
    inserted = data.draw(st.text("aelrtxu", max_size=2))
    form = word[:index] + inserted + word[index + data.draw(st.integers(0, 2)) :]
    neighbor = process.extractOne(
        form, list(load_common_words()), scorer=OSA.distance, score_cutoff=1
    )
    assert (score_typos([form])[0] > 0) == (neighbor is not None)


def test_doubled_letter_scores_higher_than_inserted_letter():
    doubled, inserted = score_typos(["journney", "journxey"])
    assert doubled == pytest.approx(load_english_frequencies()["journey"])
    assert 0 < inserted < doubled
