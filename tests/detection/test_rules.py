import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nonstd.corpus.batch import Batch
from nonstd.detection import matcher
from nonstd.detection.categories import Reason
from nonstd.detection.lexicon import (
    CLASS_BITS,
    add_s_suffix,
    find_base_form,
    find_past_participle,
    find_past_tense,
    load_word_classes,
)
from nonstd.detection.matcher import RuleMatcher, TokenStream
from nonstd.detection.rules import (
    ContextRule,
    expand_entry,
    is_class_reference,
    load_model_exceptions,
    load_rules,
)
from nonstd.detection.tokenizer import tokenise
from nonstd.detection.type_classifier import classify_types

WORDS = ["he", "the", "of"]
SELECTORS = st.sampled_from([*WORDS, "he|of", "!the", "$stop", "$stop|of"])
ELEMENT_LISTS = st.lists(st.tuples(SELECTORS, st.booleans()), max_size=3)


def match_sequentially(elements, words):
    """A reference matcher that reads one word at a time. A text boundary is the word `$stop`."""
    for selector, is_optional in elements:
        word = words[0] if words else "$stop"
        is_match = word != selector[1:] if selector[0] == "!" else word in selector.split("|")
        if is_match:
            words = words[1:]
        elif not is_optional:
            return False
    return True


def format_elements(elements):
    return [f"({selector})" if is_optional else selector for selector, is_optional in elements]


@pytest.mark.slow
@given(
    st.lists(st.lists(st.sampled_from(WORDS), max_size=8), max_size=4), ELEMENT_LISTS, ELEMENT_LISTS
)
@settings(derandomize=True, deadline=None, max_examples=200)
def test_matcher_agrees_with_reference_implementation(texts, before, after):
    source = " ".join([*reversed(format_elements(before)), "_", *format_elements(after)])
    rule = ContextRule({"the": ""}, Reason.ARTICLE, source)
    tokens = tokenise(Batch(map(" ".join, texts)))
    rule_matcher = RuleMatcher(TokenStream(tokens, classify_types(tokens)), None)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matcher, "_MAX_UNANCHORED_CANDIDATES", 0)  # as in a large corpus
        matches = rule_matcher.find_matches(rule, include_names=True)
    locations = [(words, index) for words in texts for index in range(len(words))]
    assert matches.tolist() == [
        token_index
        for token_index, (words, index) in enumerate(locations)
        if words[index] == "the"
        and match_sequentially(before, words[:index][::-1])
        and match_sequentially(after, words[index + 1 :])
    ]


def test_rules_reference_only_defined_classes():
    for rule in [*load_rules(), *map(load_model_exceptions, ["spelling", "agreement"])]:
        for pattern in rule.patterns:
            elements = (*pattern.before, *pattern.after)
            selectors = [pattern.target, *(element.selector for element in elements)]
            names = "|".join(selectors).replace("!", "|").split("|")
            entries = {entry for name in names for entry in expand_entry(name)}
            built_in = {entry[1:] for entry in entries if is_class_reference(entry)}
            assert built_in <= CLASS_BITS.keys(), rule.words


def test_inflection_functions_cover_every_irregular_verb():
    for word, classes in load_word_classes().items():
        if classes & CLASS_BITS["irregular_past"]:
            assert find_past_tense(find_past_participle(word)) == word
        if classes & CLASS_BITS["irregular_participle"]:
            assert find_base_form(find_past_tense(word)) == find_base_form(word)


@pytest.mark.parametrize(
    ("verb", "third_person", "past"),
    [
        ("try", "tries", "tried"),
        ("go", "goes", "went"),
        ("stop", "stops", "stopped"),
        ("hope", "hopes", "hoped"),
        ("watch", "watches", "watched"),
        ("play", "plays", "played"),
    ],
)
def test_inflections(verb, third_person, past):
    assert add_s_suffix(verb) == third_person
    assert find_base_form(third_person) == find_base_form(past) == verb
