"""The fusion classifier: explanations, held-out scores and invariances."""

import numpy as np
import pytest

import nonstd
from nonstd.models.base import CalibratedClassifier
from nonstd.models.fusion import ensemble

DEMO = nonstd.read("demo")
TEXTS, AUTHORS = np.array(list(DEMO.texts), dtype=object), np.array(list(DEMO.authors))
POSITIONS = DEMO.to_frame().groupby("author").cumcount().to_numpy()
IS_TRAIN, IS_TEST = POSITIONS < 20, POSITIONS >= 20


def fit_fusion(rows=IS_TRAIN, **options):
    return nonstd.classifier("fusion", **options).fit(TEXTS[rows], AUTHORS[rows])


@pytest.fixture(scope="module")
def model():
    return fit_fusion()


@pytest.mark.slow
def test_probabilities_are_deterministic_and_calibrated(model):
    probabilities = model.predict_proba(TEXTS[IS_TEST])
    np.testing.assert_array_equal(fit_fusion().predict_proba(TEXTS[IS_TEST]), probabilities)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    accuracy = model.score(TEXTS[IS_TEST], AUTHORS[IS_TEST])
    assert accuracy > 0.55  # chance is 1/8
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.12)


@pytest.mark.slow
def test_duplicate_training_texts_change_nothing(model):
    triplicated = fit_fusion(np.tile(np.flatnonzero(IS_TRAIN), 3))
    np.testing.assert_allclose(
        triplicated.predict_proba(TEXTS[IS_TEST]), model.predict_proba(TEXTS[IS_TEST])
    )


@pytest.mark.slow
def test_near_copies_and_chunks_do_not_inflate_confidence_on_random_labels():
    labels = np.random.default_rng(0).permutation(AUTHORS[IS_TRAIN])
    is_long = [len(text.split()) >= 12 for text in TEXTS[IS_TRAIN]]
    texts, labels = TEXTS[IS_TRAIN][is_long], labels[is_long]
    near_copy_model = nonstd.classifier("fusion").fit(
        [*texts, *(texts + " ok")], [*labels, *labels]
    )
    chunks = [*(text[: len(text) * 2 // 3] for text in texts), *(t[len(t) // 3 :] for t in texts)]
    origins = [*range(len(texts))] * 2
    chunk_model = nonstd.classifier("fusion").fit(chunks, [*labels, *labels], groups=origins)
    for model in (near_copy_model, chunk_model):
        assert model.predict_proba(TEXTS[IS_TEST]).max(axis=1).mean() < 0.35


@pytest.mark.slow
def test_small_and_imbalanced_classes_beat_chance():
    unequal = np.where(np.isin(AUTHORS, np.unique(AUTHORS)[:4]), 2, 20) > POSITIONS
    for rows in (POSITIONS < 2, unequal):
        assert fit_fusion(rows, prior="equal").score(TEXTS[IS_TEST], AUTHORS[IS_TEST]) > 0.25


@pytest.mark.slow
def test_typography_line_endings_and_outer_whitespace_change_nothing(model):
    text = 'Well, it\'s "fine" - I think...\nsee u there'
    retyped = "\n Well, it’s “fine” – I think…\r\nsee u there \n"
    first, second = model.predict_proba([text, retyped])
    np.testing.assert_allclose(first, second, atol=1e-4)


@pytest.mark.slow
def test_empty_text_is_uniform_under_an_equal_prior():
    np.testing.assert_allclose(fit_fusion(prior="equal").predict_proba([""]), 1 / 8)


@pytest.fixture(params=[5_000, 100], ids=["one shard", "several"])
def shard_layout(request, monkeypatch):
    monkeypatch.setattr(ensemble, "MAX_UNSHARDED_TEXTS", request.param)
    monkeypatch.setattr(ensemble, "TEXTS_PER_SHARD", 80)


@pytest.mark.slow
def test_contributions_sum_to_the_margin(shard_layout):
    model = fit_fusion(prior="equal")
    assert model.score(TEXTS[IS_TEST], AUTHORS[IS_TEST]) > 0.45
    # Texts of one length have the same intercept.
    texts = [" ".join(text.split())[:59] + "x" for text in TEXTS[IS_TEST] if len(text) > 80][:6]
    margins = -np.diff(model.predict_scores(texts)[:, [2, 5]])[:, 0]
    explanations = model.explain(texts, 2, 5)
    intercepts = margins - [explanation.weights.sum() for explanation in explanations]
    assert np.ptp(intercepts) < 1e-3 < np.ptp(margins)
    single = model.explain([texts[3]], 2, 5)[0]
    np.testing.assert_allclose(
        single.to_character_weights(60), explanations[3].to_character_weights(60), atol=1e-5
    )


@pytest.mark.slow
def test_row_order_and_class_names_change_no_ranking(shard_layout):
    rows, dates = np.flatnonzero(IS_TRAIN), DEMO.column("date")
    shuffled_rows = np.random.default_rng(0).permutation(rows)
    names = dict(zip(np.unique(AUTHORS), "hgfedcba", strict=True))
    first = nonstd.classifier("fusion").fit(TEXTS[rows], AUTHORS[rows], dates=dates[rows])
    second = nonstd.classifier("fusion").fit(
        TEXTS[shuffled_rows], map(names.get, AUTHORS[shuffled_rows])
    )
    a, b = first.predict_scores(TEXTS[IS_TEST]), second.predict_scores(TEXTS[IS_TEST])[:, ::-1]
    np.testing.assert_allclose(a / a.std(), b / b.std(), atol=5e-3)


@pytest.mark.slow
def test_held_out_scores_agree_with_refitting(shard_layout):
    model = nonstd.classifier("fusion").fit(TEXTS, AUTHORS, dates=DEMO.column("date"))
    assert isinstance(model, CalibratedClassifier)
    held_out = model.get_held_out_scores()
    without_class = model.get_held_out_scores(without_class=True)
    codes = np.searchsorted(model.classes_, AUTHORS[held_out.rows])
    assert 0.5 < np.mean(held_out.log_odds.argmax(axis=1) == codes) < 0.9
    assert np.bincount(held_out.folds).tolist() == pytest.approx([60] * 4, abs=6)
    assert np.isneginf(without_class.log_odds[np.arange(len(codes)), codes]).all()
    without_first = nonstd.classifier("fusion").fit(TEXTS[codes > 0], codes[codes > 0])
    top_classes = without_class.log_odds[codes == 0].argmax(axis=1)
    assert np.mean(top_classes == without_first.predict(TEXTS[codes == 0])) > 0.6


@pytest.mark.slow
def test_conversations_do_not_inflate_confidence_on_later_texts():
    # Each conversation has its own random words, and nothing else distinguishes the authors.
    rng = np.random.default_rng(0)

    def generate_conversation():
        topic = ["".join(rng.choice(list("bdfgklmnprstaeiou"), 6)) for _ in range(4)]
        return [f"we {' '.join(rng.permutation(topic)[:3])} {line}" for line in range(5)]

    texts = [line for _ in range(48) for line in generate_conversation()]
    authors, later_texts = np.repeat([0, 1, 2], 80), [generate_conversation()[0] for _ in range(40)]
    blocked, shuffled = (
        nonstd.classifier("fusion", shuffle=shuffle).fit(texts, authors)
        for shuffle in (False, True)
    )
    accuracies = [
        np.mean(m.get_held_out_scores().log_odds.argmax(axis=1) == authors)
        for m in (blocked, shuffled)
    ]
    assert accuracies[0] < 0.55 < 0.95 < accuracies[1]
    confidences = [
        model.predict_proba(later_texts).max(axis=1).mean() for model in (blocked, shuffled)
    ]
    assert confidences[0] < min(0.5, confidences[1] - 0.1)
    assert blocked.predict(later_texts).tolist() == shuffled.predict(later_texts).tolist()


def test_cosine_delta_matches_manual_calculation():
    # Frequencies of (a, b) are (3/4, 1/4) and (1/4, 3/4), so the z-scores are ±(1, -1).
    model = nonstd.classifier("delta").fit(["a a a b", "a b b b"], ["ann", "bob"])
    # (1/2, 0) is (0, -2) in z-scores, at 45 degrees to Ann's.
    np.testing.assert_allclose(model.predict_scores(["a zebra"]), [[0.5**0.5, -(0.5**0.5)]])


def test_cosine_delta_requires_a_word():
    with pytest.raises(nonstd.InputError, match="no words"):
        nonstd.classifier("delta").fit(["", "?!"], ["ann", "bob"])
