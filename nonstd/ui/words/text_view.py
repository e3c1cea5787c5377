"""The Words page's text view: a highlighted text, the selected word's explanation, and rulings.

The default author, text and word, and the order of the texts, are computed with the default
settings. With the user's settings, a ruling could change them and switch to another text.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from nonstd.case.keys import compute_content_key
from nonstd.case.material import Material
from nonstd.corpus.corpus import Corpus
from nonstd.detection.categories import Category
from nonstd.detection.rulings import RulingEffect, has_context
from nonstd.detection.scanner import ScanResult, TokenExplanation, explain_token, scan_texts
from nonstd.detection.settings import Ruling, Settings, UseRuling
from nonstd.detection.tokenizer import tokenise
from nonstd.features.statistics import CorpusStatistics, build_author_table, build_text_table
from nonstd.presentation.highlighting import HighlightSpan, build_category_legend, build_mark_spans
from nonstd.ui.passage import show_text
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.runtime.tasks import compute_cached
from nonstd.ui.widgets import (
    change_settings,
    create_persistent_widget,
    escape_markdown,
    require_corpus,
)
from nonstd.ui.words.search import QUESTIONED_OPTION, show_word_uses

_MAX_TEXT_OPTIONS = 1_000
_SELECTED_WORD_KEY = "words_clicked"  # its value is [text id, start offset]
_STICKY_CARD_STYLE = """<style>
div:has(> .st-key-word_card) { position: sticky; top: 4rem; z-index: 1; }
</style>"""


def show_text_view(statistics: CorpusStatistics) -> None:
    workspace = get_workspace()
    if not len(workspace.known) and not len(workspace.questioned):
        require_corpus()
    left, right = st.columns([3, 2], gap="medium")
    with left:
        author_column, text_column = st.columns([2, 3])
        author = choose_author(author_column, [QUESTIONED_OPTION] * bool(len(workspace.questioned)))
        if author == QUESTIONED_OPTION:
            corpus = workspace.questioned
            texts = compute_cached("Scanning", build_text_table, corpus, workspace.settings)
        else:
            corpus, texts = workspace.known, statistics.texts[statistics.texts["author"] == author]
        row = _choose_text(text_column, corpus, texts)
        offset = _show_clickable_text(corpus, row)
    with right:
        text, text_id = corpus.texts[row], corpus.ids[row]
        explanation = compute_cached(
            "Explaining", _build_explanation, text, text_id, offset, workspace.settings
        )
        with st.container(key="word_card"):
            if explanation is None:
                st.info("Click any word to see why it is or is not marked, and who else uses it.")
            else:
                _show_explanation(explanation, text_id)
            _show_rulings()
        st.html(_STICKY_CARD_STYLE)
    if explanation is not None and len(workspace.known):
        show_word_uses(explanation.text)


def choose_author(container: DeltaGenerator, extra_options: list[str]) -> str:
    """Return the selected author or extra option. The default is the author with the highest N."""
    corpus = get_workspace().known
    ranked_authors = compute_cached("Scanning", build_author_table, corpus)["author"].tolist()
    return create_persistent_widget(
        container.selectbox,
        "Author",
        key="words_author",
        default=(ranked_authors + extra_options)[0],
        is_author=True,
        is_view=True,
        options=[*corpus.author_names, *extra_options],
    )


def _choose_text(container: DeltaGenerator, corpus: Corpus, texts: pd.DataFrame) -> int:
    """Return the corpus row of the text selected among `texts`, rows of `build_text_table`."""
    default_mark_counts = compute_cached("Scanning", build_text_table, corpus)["marks"]
    texts = texts.loc[default_mark_counts[texts.index].nlargest(_MAX_TEXT_OPTIONS).index]
    rows_by_id = dict(zip(texts["id"], texts.index.tolist(), strict=True))
    selected_id = create_persistent_widget(
        container.selectbox,
        "Text, most marks first",
        key="words_text",
        default=next(iter(rows_by_id)),
        is_view=True,
        options=list(rows_by_id),
        format_func=lambda text_id: f"{text_id} (marks: {texts['marks'][rows_by_id[text_id]]:,})",
    )
    return rows_by_id[selected_id]


def _show_clickable_text(corpus: Corpus, row: int) -> int | None:
    """Render the text, and return the offset of the clicked word, or else of the first mark."""
    workspace, text_id = get_workspace(), corpus.ids[row]
    result, spans, first_mark_offset = compute_cached(
        "Scanning", _scan_with_spans, corpus, row, workspace.settings
    )
    workspace.view_keys.add(_SELECTED_WORD_KEY)
    clicked_text_id, clicked_offset = workspace.choices.get(_SELECTED_WORD_KEY, (None, None))
    offset = clicked_offset if clicked_text_id == text_id else first_mark_offset
    if result.language:
        st.write(f"This text is in **{result.language}**, so it is not scored.")
    else:
        counts = f"{len(result.marks):,} of {result.words:,} words"
        st.write(f"**N = {result.n:.3f}**: {counts} marked. Click any word.")

    def select_word(start: int) -> None:
        get_workspace().choices[_SELECTED_WORD_KEY] = [text_id, start]

    legend = build_category_legend(mark.category for mark in result.marks)
    show_text(result.text, spans, "words_passage", legend, select_word, offset)
    return offset


def _scan_with_spans(
    corpus: Corpus, row: int, settings: Settings
) -> tuple[ScanResult, list[HighlightSpan], int | None]:
    """Return a text's scan, its clickable spans, and its first mark's offset by default."""
    batch = corpus.texts.take([row])
    (result,), (default_result,) = scan_texts(batch, settings), scan_texts(batch)
    tokens = batch.measure(tokenise)
    is_clickable = tokens.is_word[tokens.ids] | (tokens.lengths[tokens.ids] > 1)
    bounds = np.column_stack([tokens.starts, tokens.ends])[is_clickable].tolist()
    spans = [*build_mark_spans(result.marks), *(HighlightSpan(start, end) for start, end in bounds)]
    return result, spans, default_result.marks[0].start if default_result.marks else None


def _build_explanation(
    text: str, text_id: str, offset: int | None, settings: Settings
) -> TokenExplanation | None:
    explanation = None if offset is None else explain_token(text, offset, settings, text_id)
    if explanation:
        # Evaluate the cached property inside the job: the first spelling search loads an index.
        _ = explanation.standard_form
    return explanation


def _show_explanation(explanation: TokenExplanation, text_id: str) -> None:
    with st.container(border=True):
        st.subheader(f"“{escape_markdown(explanation.text[:40])}”")
        category = explanation.category
        verdict = f"Marked: {category.title_text.lower()}" if category else "Not marked"
        st.write(f"**{verdict}.** {escape_markdown(explanation.reason)}")
        if explanation.standard_form:
            st.write(f"Standard form: **{escape_markdown(explanation.standard_form)}**")
        _show_ruling_buttons(explanation, text_id)


def _show_ruling_buttons(explanation: TokenExplanation, text_id: str) -> None:
    ruling: Ruling = "standard" if explanation.is_marked else "non-standard"
    use_ruling = UseRuling(text_id, explanation.start, explanation.context, ruling)
    single_use_action = (
        f"Rule this use {ruling}",
        partial(Settings.with_use_ruling, use=use_ruling),
        "Applies only to this word, at this position in this text.",
    )
    all_uses_action = (
        f"Rule it {ruling}",
        partial(Settings.with_ruling, word=explanation.text, ruling=ruling),
        "Applies to every use of this word, on every page.",
    )
    actions: list[tuple[str, Callable[[Settings], Settings], str | None]]
    if (target := explanation.ruled_by) is not None:
        effects = _compute_ruling_effects()
        st.write(next(effect.outcome for effect in effects if effect.target == target))
        actions = [("Undo the ruling", partial(_remove_ruling, target=target), None)]
        if isinstance(target, str) and not has_context(target):
            actions.append(single_use_action)
    elif explanation.category in (Category.CONFUSED, Category.GRAMMAR):
        # These categories mark one use of a word that is standard in other contexts.
        actions = [single_use_action, all_uses_action]
    else:
        actions = [all_uses_action, single_use_action]
    with st.container(horizontal=True):
        for label, transform, tooltip in actions:
            # The key identifies the action, so that a late click cannot rule on another word.
            key = f"rule_{compute_content_key(label, use_ruling)}"
            st.button(
                label, key=key, help=tooltip, on_click=change_settings, args=("Ruling", transform)
            )


def _show_rulings() -> None:
    if not (ruling_count := get_workspace().settings.ruling_count):
        return
    with st.expander(f"Your rulings ({ruling_count:,})", key="words_rulings"):
        for effect in _compute_ruling_effects():
            with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
                st.text(effect.sentence, width="stretch")
                st.button(
                    "Undo",
                    key=f"undo_{compute_content_key(effect.target)}",
                    on_click=change_settings,
                    args=("Ruling", partial(_remove_ruling, target=effect.target)),
                )


def _compute_ruling_effects() -> list[RulingEffect]:
    material = get_workspace().material
    cache_key = material.corpora, material.case.settings
    return compute_cached(
        "Counting marks", _get_ruling_effects, cache_key, dependencies={"material": material}
    )


def _get_ruling_effects(_cache_key: object, material: Material) -> list[RulingEffect]:
    return material.ruling_effects


def _remove_ruling(settings: Settings, target: str | UseRuling) -> Settings:
    if isinstance(target, UseRuling):
        return settings.without_use_ruling(target)
    return settings.with_ruling(target, None)
