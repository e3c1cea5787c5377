import pytest

from nonstd.corpus.batch import Batch
from nonstd.detection.categories import Reason
from nonstd.detection.scanner import explain_token, find_marks, scan, scan_to_frame
from nonstd.detection.standard_forms import find_standard_form, look_up_standard_forms
from nonstd.features.words import count_marks

SPANISH = "Ayer fuimos al mercado porque no teníamos nada para comer y luego volvimos a casa!!!"


@pytest.mark.parametrize(
    ("text", "mark_count", "word_count"),
    [
        ("", 0, 0),
        ("... ?", 0, 0),
        ("c u l8r!!!", 4, 4),
        ("Well, teh cat is 3... lol!", 2, 6),
        ("fine :)", 1, 2),
    ],
)
def test_n_denominator_excludes_unmarked_punctuation(text, mark_count, word_count):
    result = scan(text)
    assert (len(result.marks), result.words) == (mark_count, word_count)
    assert result.n == (mark_count / word_count if word_count else 0)


def test_pooled_n_sums_counts_and_excludes_other_languages():
    assert find_marks(["lol", "a cat sat", SPANISH]).pooled_n == 1 / 4


def test_scan_to_frame():
    assert scan_to_frame(["lol ok", ""]).to_dict("list") == {
        "words": [2, 0],
        "marks": [1, 0],
        "N": [0.5, 0.0],
        "language": [None, None],
    }
    assert scan_to_frame([]).empty


def test_subset_selects_marks_of_its_texts():
    marks = find_marks(Batch(["a teh", "fine", "oh lol :)"]).take([2, 0]))
    assert marks.forms[marks.ids].tolist() == ["lol", ":)", "teh"]
    assert (marks.starts.tolist(), marks.token_indices.tolist()) == ([3, 7, 2], [1, 2, 1])
    assert marks.word_counts.tolist() == [3, 2]


@pytest.mark.parametrize(
    ("truncate_runs", "expected"),
    [(True, {"sooo": 3, "!!!": 1}), (False, {"sooo": 2, "sooooo": 1, "!!!!": 1})],
)
def test_counts_fold_case_and_optionally_truncate_runs(truncate_runs, expected):
    counts = count_marks(["sooo Sooo sooooo!!!!"], truncate_runs=truncate_runs)
    assert dict(zip(counts.keys, counts.matrix.toarray()[0], strict=True)) == expected


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (SPANISH, "Spanish"),
        ("Je ne sais pas pourquoi il est parti si tôt, mais nous avons mangé sans lui.", "French"),
        ("Ich habe gestern mit meiner Mutter gesprochen, aber sie wollte nicht kommen.", "German"),
        ("Ik heb gisteren met mijn moeder gesproken, maar zij wilde niet naar huis.", "Dutch"),
        (
            "Bugün hava çok güzel olduğu için biz de dışarı çıktık ve uzun bir süre gezdik.",
            "Turkish",
        ),
        ("Вчера мы были дома, потому что на улице было очень холодно и шёл дождь.", "Russian"),
        ("今天天气很好，所以我们一起去公园散步，然后在附近的饭馆吃了午饭。", "Chinese"),
        ("今日は天気がいいので、みんなで公園へ散歩に行って、昼ご飯を食べました。", "Japanese"),
    ],
)
def test_other_language_is_reported_and_not_scored(text, language):
    result = scan(text)
    assert (result.language, result.marks, result.n) == (language, [], 0)
    assert explain_token(text, 0).reason_code == Reason.OTHER_LANGUAGE


@pytest.mark.parametrize(
    "text",
    [
        "omg u r sooo l8 lol wat r u doin 2nite cuz im gonna b der wif ma frenz da bestest k thx",
        "zxqv brkt plmq wrtz kjhg mnbv qwrt zzxc vbnm lkjh gfds poiu ytrw asdq hjkq",
        "dat ish cray doe, dem boyz finna roll thru da spot wit sum gurlz n dey aint playin",
        "hola amigo lol",
    ],
)
def test_chat_nonsense_and_short_texts_are_scored(text):
    result = scan(text)
    assert result.language is None
    assert result.n > 0.3


def test_explanation_gives_reason_for_unmarked_token():
    text = "Ask Kowalczyk about vitamin c at a.org"
    explanations = [
        explain_token(text, text.rindex(word)) for word in ("Ask", "Kow", "c ", "a.org")
    ]
    assert not any(explanation.is_marked for explanation in explanations)
    expected = [Reason.LISTED, Reason.CAPITALISED, Reason.ORDINARY_HERE, Reason.ADDRESS]
    assert [explanation.reason_code for explanation in explanations] == expected
    assert [explain_token(text, offset) for offset in (-1, 3, len(text))] == [None] * 3


def test_only_find_standard_form_uses_spelling_correction():
    assert look_up_standard_forms(["U", "ya", "soooo", "jurney"]) == ["you", "you", "so", None]
    assert find_standard_form("jurney") == "journey"
    assert find_standard_form("cat") is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("unit", "mark_count"), [("!", 1), ("a", 1), ("7", 0), ("a-", 0), ("ha", 1)]
)
def test_megabyte_of_repeated_unit(unit, mark_count):
    result = scan(unit * (1_000_000 // len(unit)))
    assert len(result.marks) == mark_count
    assert all(len(mark.standard_form or "") < 5 for mark in result.marks)
