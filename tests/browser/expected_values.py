"""Compare the numbers on a page with the library's results. `PAGE_CHECKS` has one check a page.

A check raises AssertionError on a mismatch, and returns whether the page had a number to compare.
"""

import re

import numpy as np

import nonstd
from nonstd.case.keys import compute_content_key
from nonstd.case.material import Material
from nonstd.evaluation.cross_validation import evaluate_corpus
from nonstd.models.registry import METHODS
from nonstd.similarity.neighbours import Comparison
from nonstd.ui.home import SAMPLE_TEXT

_cache = {}


def check_displayed_values(page, main_text, sidebar_text, case, choices):
    inputs = (case.known, case.questioned, case.reference, case.edits)
    material = _compute_once(lambda: Material.of(case), inputs)
    if match := re.search(r"Texts: (\d+) · Authors: (\d+)", sidebar_text):
        known = material.known
        assert match.groups() == (str(len(known)), str(len(known.author_names)))
    check_page = PAGE_CHECKS.get(page)
    return bool(check_page and check_page(main_text, material, case.settings, choices))


def _compute_once(compute, *inputs):
    key = compute_content_key(*inputs)
    if key not in _cache:
        _cache[key] = compute()
    return _cache[key]


def _check_home(page_text, _material, settings, _choices):
    assert f"N = {nonstd.scan(SAMPLE_TEXT, settings).n:.2f}" in page_text
    return True


def _check_words(page_text, material, settings, _choices):
    if match := re.search(r"([\d,]+) of ([\d,]+) words in the known texts", page_text):
        results = [nonstd.scan(text, settings) for text in material.known.texts]
        mark_count = sum(len(result.marks) for result in results)
        word_count = sum(result.words for result in results if not result.language)
        assert match.groups() == (f"{mark_count:,}", f"{word_count:,}")
    return match


def _check_similarity(page_text, material, settings, _choices):
    match = re.search(r"(\w+) and (\w+): M = ([\d.]+) \((balanced|as published)\)", page_text)
    if not match or not {match[1], match[2]} <= set(material.known.author_names):
        return False
    table = Comparison.of(material.known, settings=settings).table(match[4] == "balanced")
    assert match[3] == f"{table.loc[match[1], match[2]]:.3f}"
    return True


def _check_evaluate(page_text, material, settings, choices):
    match = re.search(r"(?m)^(.+) is right on ([\d.]+%) of", page_text)
    if not match or choices.get("evaluate_label", "author") != "author":
        return False
    method_name = next(name for name, method in METHODS.items() if method.title == match[1])
    group_column = choices.get("evaluate_held_out")
    options = {
        "groups": group_column if group_column in material.known.columns else None,
        "folds": choices.get("evaluate_folds", 10),
        "seed": choices.get("evaluate_seed", 0),
        "shuffle": choices.get("evaluate_shuffle", False),
        "settings": settings,
    }
    inputs = (material.known, method_name)
    result = _compute_once(lambda: evaluate_corpus(*inputs, **options), inputs, options)
    assert match[2] == f"{result.accuracy:.1%}"
    return True


def _check_attribute(page_text, material, settings, choices):
    known, questioned = material.known, material.questioned
    is_attribution = choices.get("attribute_mode", "Who wrote it?") == "Who wrote it?"
    has_options = choices.get("attribute_pooled") or choices.get("attribute_other_kind")
    if not is_attribution or has_options or not len(questioned) or len(known.author_names) < 2:
        return False
    if "kind" in questioned.columns:
        return False  # the page uses the genre column, which `nonstd.attribute` does not take
    row = next(iter(np.flatnonzero(questioned.ids == choices.get("attribute_text"))), 0)
    inputs = (list(known.texts), list(known.authors), [questioned.texts[row]])
    options = {"method": choices.get("attribute_method", "fusion"), "settings": settings}
    for option, column in (("dates", "date"), ("groups", "origin")):
        options[option] = list(known.column(column)) if column in known.columns else None
    (answer,) = _compute_once(lambda: nonstd.attribute(*inputs, **options), inputs, options)
    assert re.findall(r"(?m)^Points to (.+)$", page_text) == [answer.author] * bool(answer.author)
    return True


PAGE_CHECKS = {
    "home": _check_home,
    "words": _check_words,
    "similarity": _check_similarity,
    "evaluate": _check_evaluate,
    "attribute": _check_attribute,
}
