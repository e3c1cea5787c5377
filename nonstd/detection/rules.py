"""Parse the context rules in data/words. classes.toml documents their syntax.

A *selector*, such as "$verb|have!like", specifies the tokens that match at one position.
"""

import re
import tomllib
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

from nonstd.detection import lexicon
from nonstd.detection.categories import Reason

_RULE_FILES = ("context", "confused", "grammar")
_MAX_REPETITIONS = 3
_INFLECTION_FUNCTIONS = {
    "@with_s": lexicon.add_s_suffix,
    "@base": lexicon.find_base_form,
    "@past": lexicon.find_past_tense,
    "@participle": lexicon.find_past_participle,
}


class PatternElement(NamedTuple):
    """One context position of a pattern."""

    selector: str
    is_optional: bool


class ContextPattern(NamedTuple):
    """A context in which a rule applies or, for an exception, does not apply."""

    target: str  # an additional selector for the marked token; "" for any
    before: tuple[PatternElement, ...]  # nearest to the target first
    after: tuple[PatternElement, ...]
    is_informal: bool | None  # the register that the text must have, if any
    is_exception: bool


@dataclass(frozen=True)
class ContextRule:
    """Marks the forms in `words` with `reason` where a pattern matches and no exception does."""

    words: dict[str, str]  # a form or $class -> its standard form or an @function
    reason: Reason
    source: str  # the unparsed patterns

    @cached_property
    def patterns(self) -> list[ContextPattern]:
        """The patterns, parsed lazily because a short text triggers few rules."""
        lines = self.source.format_map(_load_toml("classes")["phrases"]).replace(" ; ", "\n")
        return [_parse_pattern(line.split()) for line in lines.splitlines() if line.strip()]

    def get_standard_form(self, form: str) -> str | None:
        """Return the standard form of a folded `form` that this rule marked."""
        if form in self.words:
            return self.words[form] or None
        function_name = next(value for word, value in self.words.items() if word.startswith("$"))
        return _INFLECTION_FUNCTIONS[function_name](form)


@cache
def load_rules() -> list[ContextRule]:
    """Load all rules, in the order in which they are applied."""
    return [rule for name in _RULE_FILES for rule in _load_rule_file(name)]


@cache
def load_chat_rules() -> dict[str, ContextRule]:
    """Map the forms that are chat spellings only in some contexts (`u`, `ill`) to their rule."""
    return {word: rule for rule in _load_rule_file("context") for word in rule.words}


@cache
def load_model_exceptions(error_type: Literal["spelling", "agreement"]) -> ContextRule:
    """Load the exception patterns that suppress the context model's marks."""
    return ContextRule({}, Reason.LISTED, _load_toml("classes")["model"][error_type])


@cache
def load_rule_vocabulary() -> frozenset[str]:
    """Load every word that occurs in a rule or a class definition."""
    definitions = _load_toml("classes")
    sources = [*definitions["phrases"].values(), *definitions["model"].values()]
    sources += [f"{' '.join(rule.words)} {rule.source}" for rule in load_rules()]
    rule_words = re.split(r"[\s|!()_]+", " ".join(sources))
    class_words = " ".join(definitions["classes"].values()).split()
    return frozenset([*rule_words, *class_words, "(", ")"]) - {""}


@cache
def load_acronyms() -> frozenset[str]:
    """Load the chat spellings that are as likely to be acronyms when written in capitals."""
    return frozenset(_load_toml("classes")["acronyms"].split())


@cache
def load_non_acronyms() -> frozenset[str]:
    """Load the short chat spellings that are marked in capitals in any context."""
    return frozenset(_load_toml("classes")["never_acronyms"].split())


@cache
def expand_class(name: str) -> frozenset[str]:
    """Expand a class of classes.toml recursively, to words and built-in `$name` references."""
    definitions = _load_toml("classes")["classes"]
    if name not in definitions:
        return frozenset([f"${name}"])
    return frozenset().union(*map(expand_entry, definitions[name].split()))


def expand_entry(entry: str) -> frozenset[str]:
    """Expand a `$class` reference; a word expands to itself."""
    return expand_class(entry[1:]) if is_class_reference(entry) else frozenset([entry])


def is_class_reference(entry: str) -> bool:
    """Return whether `entry` is `$name`. A lone "$" is a literal."""
    return len(entry) > 1 and entry[0] == "$"


@cache
def _load_toml(name: str) -> dict[str, Any]:
    return tomllib.loads((lexicon.DATA_DIRECTORY / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def _load_rule_file(name: str) -> list[ContextRule]:
    return [
        ContextRule(_parse_words(key), Reason[reason_name], source)
        for reason_name, table in _load_toml(name).items()
        for key, source in table.items()
    ]


def _parse_words(key: str) -> dict[str, str]:
    pairs = (pair.partition(">") for pair in key.split(", "))
    return {written.strip(): standard.strip() for written, _, standard in pairs}


def _parse_pattern(parts: list[str]) -> ContextPattern:
    is_exception = parts[0] == "unless"
    is_informal = {"informal:": True, "formal:": False}.get(parts[is_exception])
    parts = parts[is_exception + (is_informal is not None) :]
    (target,) = (index for index, part in enumerate(parts) if part.startswith("_"))
    before, after = _parse_elements(parts[:target])[::-1], _parse_elements(parts[target + 1 :])
    return ContextPattern(parts[target][1:], before, after, is_informal, is_exception)


def _parse_elements(parts: list[str]) -> tuple[PatternElement, ...]:
    elements = []
    for part in parts:
        if match := re.fullmatch(r"\((.+)\)(\*?)", part):
            elements += [PatternElement(match[1], True)] * (_MAX_REPETITIONS if match[2] else 1)
        else:
            elements.append(PatternElement(part, False))
    return tuple(elements)
