"""Habits whose frequency differs significantly between two sets of texts.

Content words reflect the topic, so they are never tested or listed.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import methodcaller
from typing import NamedTuple

import numpy as np

from nonstd.detection.categories import CATEGORIES, Category
from nonstd.evidence.results import Habit, HabitUsage
from nonstd.evidence.text_index import UNMARKED, Matches, TextIndex
from nonstd.evidence.variants import VariantChoice, estimate_prior_rate, iter_choices
from nonstd.features.habits import CATEGORY_HABITS, LAYOUT_CHOICES, RATE_PATTERNS
from nonstd.features.keyness import CRITICAL_LOG_LIKELIHOOD, compute_log_likelihood
from nonstd.features.words import is_style_word
from nonstd.formatting import format_quotation

MAX_HABITS = 6  # for each side of a comparison

# Chi-squared with one degree of freedom at p = 0.005, since hundreds of features are tested.
_STRICT_CRITICAL_VALUE = 7.88
_MIN_RATE_RATIO = 1.5
_PRIOR_DISPERSION, _DISPERSION_PSEUDO_COUNT = 1.5, 2
_MIN_WEIGHT = 0.4  # in natural log odds: a likelihood ratio of about 1.5
_MAX_FORMS_PER_FAMILY = 250
_RARE_VARIANT_RATE = 0.25
_UNLISTED_WORD_CODE = CATEGORIES.index(Category.OTHER)


class UsageCounts(NamedTuple):
    """A feature's occurrences and opportunities in each text, both of shape (text_count,)."""

    uses: np.ndarray
    opportunities: np.ndarray


class RateDifference(NamedTuple):
    """A significant difference between a feature's rates in two sets of texts."""

    statistic: float  # the G statistic over the dispersion; positive if the first rate is higher
    use_log_ratio: float  # the log likelihood ratio of one occurrence, first set over second
    miss_log_ratio: float  # the same for one opportunity without an occurrence

    def compute_log_ratio(self, use_count: int, opportunity_count: int) -> float:
        """Return a third text's binomial log likelihood ratio, bounded by half the statistic.

        However long that text is, it gives no more evidence than the two sets establish.
        """
        bound, miss_count = abs(self.statistic) / 2, opportunity_count - use_count
        log_ratio = use_count * self.use_log_ratio + miss_count * self.miss_log_ratio
        return float(np.clip(log_ratio, -bound, bound))


def compare_rates(
    first: UsageCounts, second: UsageCounts, critical_value: float = _STRICT_CRITICAL_VALUE
) -> RateDifference | None:
    """Test two rates; return None unless they differ significantly, by a factor of 1.5 or more.

    The log-likelihood (G) statistic is divided by the overdispersion between texts, so that ten
    occurrences in one text do not count as a habit.
    """
    sides = (first, second)
    uses = np.array([side.uses.sum() for side in sides])
    opportunities = np.maximum([side.opportunities.sum() for side in sides], uses)
    if not opportunities.all() or uses.sum() in (0, opportunities.sum()):
        return None
    rates, pooled_rate = uses / opportunities, uses.sum() / opportunities.sum()
    if rates.max() < _MIN_RATE_RATIO * rates.min():
        return None
    if (statistic := compute_log_likelihood(uses, opportunities)) < critical_value:
        return None
    uses_per_text = uses.sum() / sum(np.count_nonzero(side.uses) for side in sides)
    observed = min(uses_per_text, _PRIOR_DISPERSION) * _DISPERSION_PSEUDO_COUNT
    expected = _DISPERSION_PSEUDO_COUNT
    for side, rate, total in zip(sides, rates, opportunities, strict=True):
        observed += np.sum((side.uses - rate * side.opportunities) ** 2)
        expected += (
            rate * (1 - rate) * np.sum(side.opportunities * (1 - side.opportunities / total))
        )
    dispersion = max(observed / expected, 1)
    if statistic / dispersion < critical_value:
        return None
    # Smoothing with half an occurrence at the pooled rate keeps the ratio of a zero count finite.
    pseudo_count = 0.5 / min(pooled_rate, 1 - pooled_rate)
    first_rate, second_rate = (uses + pseudo_count * pooled_rate) / (opportunities + pseudo_count)
    return RateDifference(
        float(np.sign(rates[0] - rates[1]) * statistic / dispersion),
        float(np.log(first_rate / second_rate) / dispersion),
        float(np.log((1 - first_rate) / (1 - second_rate)) / dispersion),
    )


class _Descriptions(NamedTuple):
    """A feature in words. One without `absent` is listed only for a text in which it occurs."""

    present: str
    infrequent: str = ""
    absent: str = ""


@dataclass(frozen=True)
class _HabitFeature:
    """A feature to test. Of features that share a subject, only the strongest is listed."""

    subjects: frozenset[str]
    descriptions: _Descriptions
    search: Callable[[TextIndex], Matches]
    choice: VariantChoice | None = None  # its variants are the opportunities; otherwise words are
    is_per_text: bool = False  # each text is one opportunity
    is_mark: bool = False

    def get_counts(self, index: TextIndex) -> UsageCounts:
        key = (self.subjects, self.descriptions, self.choice and self.choice.cache_key)
        return index.get_cached(key, self._count_uses)

    def summarize_usage(self, index: TextIndex) -> HabitUsage:
        if not (self.choice or self.is_per_text):
            return index.summarize_usage(self.search(index))
        opportunity_count = int(self.get_counts(index).opportunities.sum())
        return index.summarize_usage(self.search(index), opportunity_count)

    def _count_uses(self, index: TextIndex) -> UsageCounts:
        opportunities = np.ones(len(index.texts), int) if self.is_per_text else index.word_counts
        if self.choice:
            variants = self.choice.find_variants(index).values()
            opportunities = index.count_per_text(Matches.concatenate(variants))
        return UsageCounts(index.count_per_text(self.search(index)), opportunities)


class _WeightedFeature(NamedTuple):
    weight: float
    description: str
    feature: _HabitFeature


def find_habits(
    questioned: TextIndex, first: TextIndex, second: TextIndex, marks_only: bool = False
) -> list[tuple[Habit, Matches]]:
    """Return the strongest habits for each side, with their occurrences in `questioned`.

    A habit's weight is the log likelihood ratio of its count in `questioned`, so the absence of a
    habit that is frequent on one side is evidence too.
    """
    weighted = []
    for feature in _iter_features([questioned], (first, second), marks_only):
        use_count, opportunities = (int(column.sum()) for column in feature.get_counts(questioned))
        present, infrequent, absent = feature.descriptions
        must_occur = marks_only or not absent
        if must_occur and not use_count:
            continue
        is_specific = use_count and (feature.choice or feature.is_mark)
        critical_value = CRITICAL_LOG_LIKELIHOOD if is_specific else _STRICT_CRITICAL_VALUE
        counts = feature.get_counts(first), feature.get_counts(second)
        if not (difference := compare_rates(*counts, critical_value)):
            continue
        weight = difference.compute_log_ratio(use_count, max(opportunities, use_count))
        description = present
        if weight * difference.statistic < 0:
            # For a choice, the variant that does occur gives the same evidence more directly.
            if must_occur:
                continue
            description = infrequent if use_count else absent
        if abs(weight) >= _MIN_WEIGHT:
            weighted.append(_WeightedFeature(weight, description, feature))
    habits = []
    for weight, description, feature in _select_strongest(weighted, MAX_HABITS):
        usage, first_usage, second_usage = map(feature.summarize_usage, (questioned, first, second))
        matches = (
            [feature.search(questioned)] if description == feature.descriptions.present else []
        )
        habit = Habit(description, weight, usage.uses, first_usage, second_usage, usage)
        habits.append((habit, Matches.concatenate(matches)))
    return habits


def contrast_habits(
    first: TextIndex, second: TextIndex, max_habits: int = MAX_HABITS
) -> tuple[Habit, ...]:
    """Return up to `max_habits` habits that are more frequent in each set, strongest first.

    A positive weight marks a habit of `first`, whose usage is `Habit.leader`.

    Examples
    --------
    >>> before, after = TextIndex("before", ["see you"] * 15), TextIndex("after", ["see u"] * 15)
    >>> next(habit for habit in contrast_habits(before, after) if habit.weight < 0).description
    'writes “u” for “you”'
    """
    weighted = [
        _WeightedFeature(difference.statistic, feature.descriptions.present, feature)
        for feature in _iter_features((first, second), (), marks_only=False)
        if (difference := compare_rates(feature.get_counts(first), feature.get_counts(second)))
    ]
    return tuple(
        Habit(text, weight, 0, feature.summarize_usage(first), feature.summarize_usage(second))
        for weight, text, feature in _select_strongest(weighted, max_habits)
    )


def _select_strongest(
    weighted: list[_WeightedFeature], max_per_side: int
) -> Iterator[_WeightedFeature]:
    """Select by absolute weight, doubled for choices because they depend least on the topic."""
    counts: Counter[bool] = Counter()
    subjects: dict[bool, set[str]] = {True: set(), False: set()}
    for item in sorted(
        weighted, key=lambda item: -abs(item.weight) * (1 + bool(item.feature.choice))
    ):
        side = item.weight > 0
        if counts[side] < max_per_side and subjects[side].isdisjoint(item.feature.subjects):
            counts[side] += 1
            subjects[side] |= item.feature.subjects
            yield item


def _iter_features(
    described: Sequence[TextIndex], compared: Sequence[TextIndex], marks_only: bool
) -> Iterator[_HabitFeature]:
    """Yield the features of `described`, and those of `compared` whose absence can be evidence."""
    indexes = [*described, *compared]

    def quote_spelling(form: str) -> str:
        spellings = (index.find_spelling(form) for index in indexes)
        return format_quotation(next(filter(None, spellings), form))

    for form in _list_frequent_forms(_get_marks if marks_only else _get_standalone_marks, indexes):
        descriptions = _describe_action("write", quote_spelling(form))
        search = methodcaller("find_mark", form)
        yield _HabitFeature(frozenset([form]), descriptions, search, is_mark=True)
    if marks_only:
        return
    for choice in iter_choices(indexes):
        is_layout = choice.key in LAYOUT_CHOICES
        subjects = frozenset([choice.key] if is_layout else choice.searches)
        for variant, search in choice.searches.items():
            descriptions = _Descriptions(choice.descriptions[variant])
            yield _HabitFeature(subjects, descriptions, search, choice)
            # Also per word: "!!!" is evidence against an author who has no exclamation at all.
            if is_layout and estimate_prior_rate(choice.key, variant) < _RARE_VARIANT_RATE:
                yield _HabitFeature(subjects, descriptions, search)
    for code, category in enumerate(CATEGORIES):
        if name := CATEGORY_HABITS.get(category):
            search = methodcaller("find_category", code)
            yield _HabitFeature(frozenset([name]), _describe_property(name), search)
    for name, pattern in RATE_PATTERNS.items():
        search = methodcaller("find_pattern", pattern)
        yield _HabitFeature(frozenset([name]), _describe_property(name), search)
    for get_phrases, sources in ((_get_style_words, indexes), (_get_style_bigrams, described)):
        for phrase in _list_frequent_forms(get_phrases, sources):
            descriptions = _describe_action("use", quote_spelling(phrase))
            search = methodcaller("find_phrase", phrase)
            yield _HabitFeature(frozenset(phrase.split()), descriptions, search)
    for verb, direction in (("open", -1), ("close", 1)):
        for form in _list_frequent_forms(partial(_get_boundary_forms, direction), described):
            descriptions = _describe_action(verb, f"with {quote_spelling(form)}")
            search = methodcaller("find_boundary_token", form, direction)
            yield _HabitFeature(frozenset([form]), descriptions, search, is_per_text=True)


def _describe_action(verb: str, complement: str) -> _Descriptions:
    action = f"{verb}s {complement}"
    return _Descriptions(action, f"seldom {action}", f"does not {verb} {complement}")


def _describe_property(name: str) -> _Descriptions:
    return _Descriptions(f"has {name}", f"has few {name}", f"has no {name}")


def _list_frequent_forms(
    get_forms: Callable[[TextIndex], np.ndarray], indexes: Sequence[TextIndex]
) -> list[str]:
    """Return the union of the most frequent `get_forms(index)` of each index."""

    def count_forms(index: TextIndex) -> list[tuple[str, int]]:
        return Counter(get_forms(index)).most_common(_MAX_FORMS_PER_FAMILY)

    counts = (pair for index in indexes for pair in index.get_cached(get_forms, count_forms))
    return list(dict.fromkeys(form for form, _ in counts))


def _get_marks(index: TextIndex) -> np.ndarray:
    return index.forms[index.categories != UNMARKED]


def _get_standalone_marks(index: TextIndex) -> np.ndarray:
    """Return marks such as "lol": not respellings (choices) or unlisted words (often topical)."""
    tokens = np.flatnonzero(~np.isin(index.categories, (UNMARKED, _UNLISTED_WORD_CODE)))
    is_standalone = [
        (word is None or " " in word) and bool(form.strip("!?"))
        for form, word in zip(index.forms[tokens], index.standard_words[tokens], strict=True)
    ]
    return index.forms[tokens][np.array(is_standalone, dtype=bool)]


def _get_style_mask(index: TextIndex) -> np.ndarray:
    by_form = {form: is_style_word(form) for form in set(index.forms)}
    is_style = np.fromiter(map(by_form.__getitem__, index.forms), bool, len(index.forms))
    return is_style & (index.categories == UNMARKED)


def _get_style_words(index: TextIndex) -> np.ndarray:
    return index.forms[_get_style_mask(index)]


def _get_style_bigrams(index: TextIndex) -> np.ndarray:
    is_style = _get_style_mask(index)
    tokens = np.flatnonzero(is_style[:-1] & is_style[1:] & (np.diff(index.rows) == 0))
    return index.forms[tokens] + " " + index.forms[tokens + 1]


def _get_boundary_forms(direction: int, index: TextIndex) -> np.ndarray:
    """Return the style words and marks that start (`direction` -1) or end (1) a text."""
    steps = np.diff(index.rows, prepend=-1) if direction < 0 else np.diff(index.rows, append=-1)
    return index.forms[(steps != 0) & (_get_style_mask(index) | (index.categories != UNMARKED))]
