import msgspec
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from nonstd.corpus.batch import Batch
from nonstd.detection import token_classifier
from nonstd.detection.categories import Category, Reason
from nonstd.detection.scanner import explain_token, find_marks, scan
from nonstd.detection.settings import Settings, read_word_list
from nonstd.errors import InputError


def get_marked_words(text, settings):
    return [mark.text for mark in scan(text, settings).marks]


def test_published_preset_uses_broad_dictionary_and_stop_list():
    text = (
        "u cant b gr8, recieve website sooo??? I'm 12m T-shirt 123.jpg 123@163.com 你好 ^_^ ... lol"
    )
    assert get_marked_words(text, Settings("published")) == ["recieve", "sooo", "???", "^_^", "lol"]
    assert get_marked_words(text, None)[:4] == ["u", "cant", "b", "gr8"]


def test_custom_word_list_replaces_built_in_list():
    words = read_word_list("\ufeffThe\r\nteh\r\nu\r\nsaw\r\n".encode(), "mine.txt")
    assert get_marked_words("u saw teh cat, the Kowalczyk 12 lol!!", Settings(own_words=words)) == [
        "cat",
        "lol",
        "!!",
    ]


@pytest.mark.parametrize("data", [b"", b" \n", b"caf\xe9", "word".encode("utf-16-le")])
def test_invalid_word_list_error_names_file(data):
    with pytest.raises(InputError, match=r"mine\.txt.*UTF-8"):
        read_word_list(data, "mine.txt")


def test_disabled_category_is_not_marked():
    settings = Settings(categories=set(Category) - {Category.PUNCTUATION})
    result = scan("lol ok!!!", settings)
    assert ([mark.text for mark in result.marks], result.n) == (["lol"], 1 / 2)
    assert explain_token("lol ok!!!", 6, settings).reason_code == Reason.SWITCHED_OFF


def test_ruling_ignores_case_and_run_length_and_is_removable():
    text = "Sooo sooooo nice lol"
    settings = Settings().with_ruling("SOOOO", "standard").with_ruling("nice", "non-standard")
    assert [(mark.text, mark.category) for mark in scan(text, settings).marks] == [
        ("nice", Category.OTHER),
        ("lol", Category.ABBREVIATION),
    ]
    assert explain_token(text, 0, settings).reason_code == Reason.RULED_STANDARD
    assert settings.with_ruling("sooo", None).with_ruling("Nice", None) == Settings()


def test_ruling_overrides_categories():
    settings = Settings(categories=[], rulings={"lol": "non-standard"})
    assert get_marked_words("lol omg", settings) == ["lol"]


def test_new_settings_reuse_cached_classification(monkeypatch):
    batch = Batch(["lol recieve"])
    find_marks(batch)
    monkeypatch.setattr(token_classifier, "classify_types", None)
    assert find_marks(batch, Settings("published", rulings={"lol": "standard"})).counts == [1]


def test_settings_round_trip_as_json():
    settings = Settings("published", ["b", "A"], ["slang"], {"u": "standard", "a": "non-standard"})
    restored = msgspec.json.decode(msgspec.json.encode(settings), type=Settings)
    assert (restored, hash(restored)) == (settings, hash(settings))


@pytest.mark.parametrize(
    "values",
    [
        {"word_list": "moby"},
        {"categories": ["typos"]},
        {"rulings": {"u": "ok"}},
        {"own_words": "a"},
    ],
)
def test_invalid_setting_raises(values):
    with pytest.raises(InputError):
        Settings(**values)


REAL_WORDS = "we was there and choosed it, so your going to loose"


def test_published_preset_has_no_real_word_categories():
    marks = scan(REAL_WORDS, Settings("published")).marks
    assert [(mark.text, mark.category) for mark in marks] == [("choosed", Category.MISSPELLING)]
    assert get_marked_words("sooo-good", Settings("published")) == []
    assert get_marked_words(REAL_WORDS, None) == ["was", "choosed", "your", "loose"]


def test_context_ruling_does_not_affect_other_occurrences():
    text = "They left there coats [sic], and then they lost there keys."
    context = explain_token(text, text.index("there")).context
    assert context == "they left [there] coats sic ,"
    settings = Settings().with_ruling(context, "standard")
    assert [mark.start for mark in scan(text, settings).marks] == [text.rindex("there")]
    # The context also matches in a longer text with different white space.
    assert get_marked_words("Well. They  left there\ncoats [sic], yes", settings) == []


def test_context_ruling_overrides_word_ruling():
    settings = Settings(rulings={"lol": "standard", "so [LOL] then": "non-standard"})
    assert [mark.start for mark in scan("lol so lol then lol", settings).marks] == [7]


def test_context_ruling_does_not_cross_text_boundaries():
    settings = Settings(rulings={"a [cat] sat": "non-standard"})
    marks = find_marks(["a cat", "sat a", "cat sat", "a cat sat"], settings)
    assert marks.counts.tolist() == [0, 0, 0, 1]


@pytest.mark.slow
@given(st.lists(st.sampled_from([*"[]:.!a", " ", "\n", "lol", "ooo", "row[i]", "É"])).map("".join))
@hypothesis_settings(derandomize=True, deadline=None, max_examples=60)
def test_context_ruling_can_invert_any_token(text):
    for offset in range(0, len(text), 3):
        if token := explain_token(text, offset):
            ruling = "standard" if token.is_marked else "non-standard"
            settings = Settings(rulings={token.context: ruling})
            assert explain_token(text, offset, settings).is_marked != token.is_marked
