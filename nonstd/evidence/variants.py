"""Choices between equivalent variants, such as "you" and "u", and their frequency table."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import methodcaller

import numpy as np

from nonstd.evidence.results import HabitUsage, VariantRow
from nonstd.evidence.text_index import NO_MATCHES, UNMARKED, Matches, TextIndex
from nonstd.features.habits import LAYOUT_CHOICES, WORD_CHOICES
from nonstd.formatting import format_quotation
from nonstd.scoring.parameters import load_parameters

_HEADWORDS = {word: headword for headword, words in WORD_CHOICES.items() for word in words}
_MAX_ROWS = 20


@dataclass(frozen=True)
class VariantChoice:
    """A layout choice or a word, with a description and a search function for each variant."""

    key: str
    descriptions: dict[str, str]
    searches: dict[str, Callable[[TextIndex], Matches]]

    @property
    def cache_key(self) -> tuple[str, ...]:
        """The key and the variants, since other texts may add variants to the same choice."""
        return self.key, *self.searches

    def find_variants(self, index: TextIndex) -> dict[str, Matches]:
        return index.get_cached(self.cache_key, self._run_searches)

    def count_variants(self, index: TextIndex) -> dict[str, int]:
        return {name: len(matches.rows) for name, matches in self.find_variants(index).items()}

    def summarize_usage(self, index: TextIndex, variant: str) -> HabitUsage:
        alternatives = dict(self.find_variants(index))
        opportunity_count = sum(len(matches.rows) for matches in alternatives.values())
        return index.summarize_usage(
            alternatives.pop(variant), opportunity_count, Matches.concatenate(alternatives.values())
        )

    def _run_searches(self, index: TextIndex) -> dict[str, Matches]:
        return {variant: search(index) for variant, search in self.searches.items()}


def iter_choices(indexes: Sequence[TextIndex]) -> Iterator[VariantChoice]:
    """Yield the listed choices, and one for each word with a non-standard spelling in `indexes`."""
    for title, options in LAYOUT_CHOICES.items():
        yield VariantChoice(
            title,
            {option.label: option.habit for option in options},
            {option.label: methodcaller("find_pattern", option.pattern) for option in options},
        )
    spellings: dict[str, dict[str, None]] = defaultdict(dict, {word: {} for word in WORD_CHOICES})
    for index in indexes:
        for form, word in index.get_cached(_list_respellings, _list_respellings):
            spellings[_HEADWORDS.get(word, word)][form] = None
    for headword, forms in spellings.items():
        standard = WORD_CHOICES.get(headword, (headword,))
        variants = list(dict.fromkeys([*standard, *forms]))
        descriptions = {
            form: f"writes {_quote_form(form)} for {_quote_form(headword)}" for form in forms
        }
        for word in standard:
            alternatives = [_quote_form(variant) for variant in variants if variant != word][:2]
            descriptions[word] = f"writes {_quote_form(word)}, not {' or '.join(alternatives)}"
        searches = {variant: partial(_find_spelling, variant, standard) for variant in variants}
        yield VariantChoice(headword, descriptions, dict(searches))


def build_variant_table(
    questioned: TextIndex, compared: Sequence[TextIndex]
) -> tuple[VariantRow, ...]:
    """Tabulate the questioned text's variants in each of `compared` and in the population.

    The table is descriptive and needs no reference cohort. Rows are sorted by salience: the
    variant's rarity, plus the range of its smoothed relative frequency over the sets of texts.

    Examples
    --------
    >>> ann = TextIndex("Ann", ["see you there, will u come"])
    >>> table = build_variant_table(TextIndex("note", ["see u there"]), [ann])
    >>> table[0].choice, table[0].others[0].summary
    ('you / u', '1 of 2 chances')
    """
    rows = []
    for choice in iter_choices([questioned, *compared]):
        questioned_counts = choice.count_variants(questioned)
        used = [variant for variant, count in questioned_counts.items() if count]
        if not used:
            continue
        all_counts = [questioned_counts, *map(choice.count_variants, compared)]
        all_counts = [counts for counts in all_counts if any(counts.values())]
        attested = [name for name in choice.searches if any(counts[name] for counts in all_counts)]
        variant = min(used, key=partial(estimate_prior_rate, choice.key))
        prior = estimate_prior_rate(choice.key, variant)
        rates = [(counts[variant] + prior) / (sum(counts.values()) + 1) for counts in all_counts]
        salience = (3 * np.ptp(rates) - np.log10(prior + 0.01)) * (0.3 + (len(all_counts) > 1))
        if len(attested) > 1 or prior < 0.9:
            rows.append((-salience, choice.key, variant, choice, attested))
    return tuple(
        VariantRow(
            key if key in LAYOUT_CHOICES else _format_title(choice, variant, attested),
            variant if key in LAYOUT_CHOICES else _capitalize_pronoun(variant),
            choice.summarize_usage(questioned, variant),
            tuple(choice.summarize_usage(index, variant) for index in compared),
            _get_population_rates(key, variant),
        )
        for _, key, variant, choice, attested in sorted(rows)[:_MAX_ROWS]
    )


def estimate_prior_rate(key: str, variant: str) -> float:
    """Return a variant's relative frequency in the population, for ranking and not for display.

    A non-standard spelling without a fitted rate is assumed to be rare.
    """
    if rates := _get_population_rates(key, variant):
        return float(np.mean(rates))
    return 0.5 if key in LAYOUT_CHOICES else 0.97 if variant == key else 0.05


def _get_population_rates(key: str, variant: str) -> tuple[float, ...]:
    return tuple(load_parameters("variants").get(key, {}).get(variant, ()))


def _list_respellings(index: TextIndex) -> list[tuple[str, str]]:
    """Return the distinct (non-standard form, standard word) pairs."""
    tokens = np.flatnonzero(index.standard_words.astype(bool))
    return list(dict.fromkeys(zip(index.forms[tokens], index.standard_words[tokens], strict=True)))


def _find_spelling(form: str, standard: tuple[str, ...], index: TextIndex) -> Matches:
    """Find `form` where it spells one of `standard`: the number "2" is not a spelling of "to"."""
    if not len(tokens := index.find_token_indices(form)):
        return NO_MATCHES
    resolved = index.standard_words[tokens]
    # Each index resolves a limited number of misspellings; one that any resolves counts in all.
    is_match = (form in standard) | (index.categories[tokens] != UNMARKED)
    is_match &= ~resolved.astype(bool)
    for word in standard:
        is_match |= resolved == word
    return index.get_matches(tokens[is_match], form.count(" ") + 1)


def _format_title(choice: VariantChoice, variant: str, attested: list[str]) -> str:
    names = [choice.key, variant, *(attested if len(attested) > 1 else choice.searches)]
    return " / ".join(map(_capitalize_pronoun, list(dict.fromkeys(names))[:3]))


def _capitalize_pronoun(form: str) -> str:
    return "I" + form[1:] if form[:2] in ("i'", "i ") else form


def _quote_form(form: str) -> str:
    return format_quotation(_capitalize_pronoun(form))
