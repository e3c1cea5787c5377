"""The Learn page: worked examples of N, M and two classifiers, computed by the library's code."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import streamlit as st

from nonstd.corpus.batch import Batch
from nonstd.detection.scanner import scan_texts
from nonstd.detection.settings import Settings
from nonstd.detection.tokenizer import tokenise
from nonstd.features.words import count_marks
from nonstd.formatting import format_count, format_list, format_quotation
from nonstd.models.registry import classifier
from nonstd.presentation.charts.style import GREY
from nonstd.presentation.highlighting import HighlightSpan, build_category_legend, build_mark_spans
from nonstd.similarity.measures import compute_m_terms
from nonstd.ui.passage import show_text
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.runtime.tasks import compute_cached
from nonstd.ui.widgets import create_persistent_widget, escape_markdown, get_page_path
lazy from nonstd.models.base import TextClassifier, find_top_classes
lazy from nonstd.models.baselines.guo_qi import KnnBayes

_N_FORMULA = r"\frac{\text{marks}}{\text{words}}"
_STANDARD_WORD_STYLE = f"background:none;outline:1px solid {GREY}66"
_MAX_LISTED_ITEMS = 12
_MAX_TEXT_LENGTH = 20_000


class _MCalculation(NamedTuple):
    """The terms of M for two texts, as `compute_m_terms` gives them, and each text's mark count."""

    terms: pd.DataFrame
    mark_counts: list[int]

    @classmethod
    def from_texts(cls, text_a: str, text_b: str) -> _MCalculation:
        counts = count_marks([text_a, text_b], _get_settings())
        terms = compute_m_terms(counts[np.array([0])], counts[np.array([1])])
        return cls(terms, counts.matrix.sum(axis=1).tolist())

    @property
    def m(self) -> float:
        return self.terms["part"].sum()

    def format_fraction(self) -> str:
        """Return the fraction in LaTeX, with the numerator summed because formulas cannot wrap."""
        count_a, count_b = self.mark_counts
        if not count_a + count_b:
            return "0"
        numerator = self.terms["product"].sum()
        return rf"\frac{{{numerator:.3f}}}{{{count_a} + {count_b}}} = {self.m:.3f}"

    def format_shared_words(self) -> str:
        """Return Markdown that lists each shared word with its term, and sums those not listed."""
        listed_terms = self.terms[["word", "product"]].to_numpy()[:_MAX_LISTED_ITEMS]
        words = [f"{format_quotation(word)} ({term:.3f})" for word, term in listed_terms]
        if len(remainder := self.terms["product"].iloc[_MAX_LISTED_ITEMS:]):
            words.append(f"{len(remainder):,} more ({remainder.sum():.3f} in all)")
        word_list = format_list(words, max_items=len(words)) or "no mark"
        return escape_markdown(f"shares {word_list} with C.")


def create_text_input(name: str, label: str, default: str) -> str:
    """Render the input of text `name`, and return at most `_MAX_TEXT_LENGTH` characters of it."""
    text = create_persistent_widget(
        st.text_area, label, key=f"scratch_learn_{name}", default=default, is_live=True, height=90
    )
    if len(text) > _MAX_TEXT_LENGTH:
        st.warning(
            f"Only the first {_MAX_TEXT_LENGTH:,} of these {len(text):,} characters are worked on "
            "here. For more, add the text on the Texts page."
        )
    return text[:_MAX_TEXT_LENGTH]


def show_active_settings() -> None:
    """List the case's detector settings that differ from the defaults, since they affect N."""
    settings, defaults = _get_settings(), Settings()
    rulings = format_list(
        f"{format_quotation(word)} as {ruling}" for word, ruling in settings.rulings
    )
    differences = [
        (settings.rulings, f"your rulings ({rulings})"),
        (settings.word_list != defaults.word_list, "the word list as published"),
        (settings.own_words is not None, "your own word list"),
        (settings.categories != defaults.categories, "your choice of categories"),
    ]
    if descriptions := [description for is_changed, description in differences if is_changed]:
        st.info(escape_markdown(f"The marks below follow {format_list(descriptions)}."))
        if settings.rulings:
            st.page_link(get_page_path("words"), label="Undo rulings", icon=":material/undo:")


def show_n_calculation(texts: dict[str, str]) -> None:
    st.write(
        "A text is cut into tokens, and each is looked up. **N** is the share of the words that "
        "are marked. Ordinary punctuation is not a word."
    )
    for column, (name, text) in zip(st.columns(2), texts.items(), strict=True):
        with column:
            _show_tokens(name, text)


def show_m_calculation(texts: dict[str, str]) -> None:
    st.write(
        "Only non-standard words that **both** texts use count. Case is ignored, and long runs are "
        "cut to three, so `sooooo` meets `soooo`. The logarithm makes two different shared words "
        "count for more than one word used twice."
    )
    calculation = _MCalculation.from_texts(*texts.values())
    if calculation.terms.empty:
        st.info("These texts share no non-standard word, so M is 0. Give both a `lol`.")
        return
    left, right = st.columns(2, gap="medium", vertical_alignment="center")
    left.markdown(_format_terms_table(calculation.terms))
    right.latex(
        r"\begin{aligned} M &= \frac{\text{sum of the terms}}{\text{marks in A and in B}} \\[1.2em]"
        rf"&= {calculation.format_fraction()} \end{{aligned}}"
    )
    st.caption(
        "This is M as published. The Similarity page also has a balanced form, which divides by "
        "the logarithm of the marks instead, so its numbers are larger."
    )


def show_classifiers(texts: dict[str, str], questioned: str) -> None:
    """Attribute `questioned` to one of `texts`, by unification and by nearest neighbours."""
    _show_tokens("C", questioned)
    labelled_clauses = [
        (author, clause.strip())
        for author, text in texts.items()
        for clause in re.split(r"(?<=[,.!?])\s+|\n", text)
        if clause.strip()
    ]
    if len({author for author, _ in labelled_clauses}) < 2:
        st.info("Write something in both A and B.")
        return
    left, right = st.columns(2, gap="medium")
    with left.container(border=True):
        _show_unification(texts, questioned)
    with right.container(border=True):
        _show_nearest_neighbours(labelled_clauses, questioned)


def _get_settings() -> Settings:
    # Rulings on single uses refer to texts of the case, so they do not apply to typed text.
    return replace(get_workspace().settings, use_rulings=())


def _show_tokens(name: str, text: str) -> None:
    batch = Batch([text])
    (result,) = scan_texts(batch, _get_settings())
    tokens = batch.measure(tokenise)
    word_bounds = np.column_stack([tokens.starts, tokens.ends])[tokens.is_word[tokens.ids]]
    word_spans = [HighlightSpan(*bounds, _STANDARD_WORD_STYLE) for bounds in word_bounds.tolist()]
    legend = {"Standard word": _STANDARD_WORD_STYLE}
    legend |= build_category_legend(mark.category for mark in result.marks)
    show_text(text, build_mark_spans(result.marks) + word_spans, f"tokens_{name}", legend)
    if result.language:
        st.write(f"This text is in {result.language}, so it is not scored.")
    elif not result.words:
        st.write("With no words, N is 0.")
    else:
        fraction = rf"\frac{{{len(result.marks)}}}{{{result.words}}}"
        st.latex(rf"N_{name} = {_N_FORMULA} = {fraction} = {result.n:.3f}")


def _format_terms_table(terms: pd.DataFrame) -> str:
    """Return a Markdown table, which wraps on a narrow screen, unlike `st.dataframe`."""
    lines = ["| word | A | B | ln(A + 1) × ln(B + 1) |", "|---|--:|--:|---|"]
    rows = terms[["word", "count_a", "count_b", "product"]].to_numpy()[:_MAX_LISTED_ITEMS]
    for word, count_a, count_b, product in rows:
        term = f"ln {count_a + 1} × ln {count_b + 1} = {product:.3f}"
        lines.append(f"| {escape_markdown(word)} | {count_a} | {count_b} | {term} |")
    if len(remainder := terms["product"].iloc[_MAX_LISTED_ITEMS:]):
        lines.append(f"| {len(remainder):,} more | | | {remainder.sum():.3f} |")
    return "\n".join(lines)


def _show_unification(texts: dict[str, str], questioned: str) -> None:
    st.subheader("Unification")
    st.write("Take all that each person wrote as one text. The higher M with C wins.")
    for author, text in texts.items():
        calculation = _MCalculation.from_texts(questioned, text)
        st.markdown(f"**{author}** {calculation.format_shared_words()}")
        st.latex(f"M = {calculation.format_fraction()}")
    arguments = (list(texts.values()), list(texts), questioned, _get_settings())
    _show_prediction(compute_cached("Deciding", _predict_by_unification, *arguments))


def _show_nearest_neighbours(labelled_clauses: Sequence[tuple[str, str]], questioned: str) -> None:
    st.subheader("Nearest neighbours")
    st.write("Take each clause as a known text. The K with the highest M above 0 vote.")
    k = create_persistent_widget(
        st.slider, "K", key="scratch_learn_k", default=3, min_value=1, max_value=9
    )
    authors, clauses = map(list, zip(*labelled_clauses, strict=True))
    arguments = (clauses, authors, questioned, _get_settings(), k)
    votes, top_authors = compute_cached("Finding neighbours", _predict_by_votes, *arguments)
    calculations = {
        row: _MCalculation.from_texts(questioned, clauses[row])
        for row in np.flatnonzero(votes).tolist()
    }
    listed_rows = sorted(calculations, key=lambda row: -calculations[row].m)[:_MAX_LISTED_ITEMS]
    for row in listed_rows:
        clause, calculation = escape_markdown(format_quotation(clauses[row])), calculations[row]
        tie = "" if votes[row] == 1 else f" It ties for the last place: {votes[row]:.2g} votes."
        st.markdown(f"**{authors[row]}**: {clause} {calculation.format_shared_words()}{tie}")
        st.latex(f"M = {calculation.format_fraction()}")
    if hidden_count := len(calculations) - len(listed_rows):
        st.write(f"The last place is shared with {format_count(hidden_count, 'more clause')}.")
    if votes.any():
        vote_totals = pd.Series(votes).groupby(authors).sum()
        st.write(f"Votes: {_format_totals(vote_totals, '.3g')}.")
        if vote_totals.round(9).nunique() == 1:
            weighted_m = pd.Series([calculations[row].m * votes[row] for row in calculations])
            m_totals = weighted_m.groupby([authors[row] for row in calculations]).sum()
            outcome = "breaks the tie" if len(top_authors) == 1 else "is equal too"
            st.write(f"Summed M {outcome}: {_format_totals(m_totals, '.3f')}.")
    _show_prediction(top_authors)


def _format_totals(totals: pd.Series, number_format: str) -> str:
    return format_list(f"{total:{number_format}} for {name}" for name, total in totals.items())


def _show_prediction(top_authors: list[str]) -> None:
    if not top_authors:
        st.info("Every M is 0, so this classifier gives no answer.")
    elif len(top_authors) > 1:
        tied_authors = format_list(top_authors)
        st.info(f"It is a tie between {tied_authors}, so this classifier gives no answer.")
    else:
        st.success(f"Its answer is **{top_authors[0]}**.")


def _predict_by_unification(
    texts: list[str], authors: list[str], questioned: str, settings: Settings
) -> list[str]:
    model = classifier("unification", settings=settings).fit(texts, authors)
    return _find_top_authors(model, questioned)


def _predict_by_votes(
    texts: list[str], authors: list[str], questioned: str, settings: Settings, k: int
) -> tuple[np.ndarray, list[str]]:
    """Return the votes, shape (text_count,), and the top authors of the k-NN classifier."""
    model = KnnBayes(k=k, settings=settings).fit(texts, authors)
    return model.compute_votes([questioned])[0], _find_top_authors(model, questioned)


def _find_top_authors(model: TextClassifier, questioned: str) -> list[str]:
    """Return the authors who tie for the highest score, or none if the model abstains."""
    return model.classes_[find_top_classes(model.predict_scores([questioned]))[0]].tolist()
