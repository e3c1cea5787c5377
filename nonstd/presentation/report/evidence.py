"""Report blocks for evidence: highlighted quotations, and tables of habits and variants.

A quotation's length is measured in characters, with `_LINE_BREAK_LENGTH` more for a line break.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nonstd.case.material import Material
from nonstd.corpus.chunking import TEXT_SEPARATOR
from nonstd.corpus.passages import PassageRemoval
from nonstd.evidence.results import Evidence, Habit, HabitUsage, Highlight, VariantRow
from nonstd.formatting import format_count, format_list, format_occurrences, format_quotation
from nonstd.presentation import result_tables
from nonstd.presentation.report.blocks import (
    Block,
    Paragraph,
    Quotation,
    RichText,
    RunStyle,
    Table,
    TableColumn,
    TextRun,
    build_frame_table,
    make_muted,
)
from nonstd.reading.omissions import TextPart

# With more answers than this, charts, examples and checks move to the appendices.
MAX_DETAILED_ANSWERS = 3

HIGHLIGHTING_LEGEND = Paragraph(
    [
        "Each quotation is shaded to compare two sides. A ",
        TextRun("solid underline", "for"),
        " shows what speaks for the first, and a ",
        TextRun("dotted underline", "against"),
        " what speaks for the second. A darker shade counts for more, and the faintest are left "
        "out. The habits in the tables are counted in the texts themselves, as a rate or out of "
        "“chances”: the places where a writer had to choose between variants. No single habit "
        "decides an answer.",
    ]
)

_LINE_BREAK_LENGTH = 45
_MAX_TRIMMED_LENGTH = 30  # of a partial word at an excerpt's edge
_DETAILED_QUOTATION_LENGTH, _BRIEF_QUOTATION_LENGTH = 1_600, 440
_STRONG_HIGHLIGHT_THRESHOLD = 0.4  # as a fraction of the largest absolute weight
# Print cannot show faint tints, so the number of highlights is limited to keep strong ones visible.
_MIN_HIGHLIGHT_LIMIT, _CHARACTERS_PER_HIGHLIGHT = 30, 30
# (style, is_strong) for each style code. A strong highlight's code follows the normal one's.
_RUN_STYLES: tuple[tuple[RunStyle, bool], ...] = (
    ("plain", False),
    ("for", False),
    ("for", True),
    ("against", False),
    ("against", True),
    ("removed", False),
)
_FOR_CODE, _AGAINST_CODE, _REMOVED_CODE = 1, 3, 5

_BRIEF_HABIT_COUNT = 3
_BRIEF_VARIANT_COUNT, _DETAILED_VARIANT_COUNT, _APPENDIX_VARIANT_COUNT = 3, 8, 16
_MAX_COMPARED_AUTHORS = 3
_EXAMPLE_CONTEXT_LENGTH, _MAX_SHORT_NAME_LENGTH = 32, 11


@dataclass(frozen=True)
class QuotedText:
    """A text as it was read, before any passage was removed."""

    text_id: str
    text: str
    weights: np.ndarray  # non-negative evidence weights, shape (len(text),)
    style_codes: np.ndarray  # indices into `_RUN_STYLES`, shape (len(text),)
    omitted_parts: tuple[TextPart, ...] = ()  # such as quotations that the reader left out

    @property
    def printed_length(self) -> int:
        return len(self.text) + _LINE_BREAK_LENGTH * self.text.count("\n")

    def get_runs(self, start: int = 0, end: int | None = None) -> list[TextRun]:
        codes, text = self.style_codes[start:end], self.text[start:end]
        starts = [0, *(np.flatnonzero(np.diff(codes)) + 1).tolist()] if text else []
        return [
            TextRun(text[run_start:run_end], *_RUN_STYLES[codes[run_start]])
            for run_start, run_end in zip(starts, [*starts[1:], len(text)], strict=False)
        ]

    def select_excerpt(self, max_length: int) -> tuple[float, list[TextRun]]:
        """The total weight and the runs of the window of `max_length` with the largest weight."""
        offsets = np.cumsum(
            [0, *(_LINE_BREAK_LENGTH if character == "\n" else 1 for character in self.text)]
        )
        ends = np.searchsorted(offsets, offsets + max_length, side="right") - 1
        cumulative_weights = np.concatenate([[0], np.cumsum(self.weights)])
        window_weights = cumulative_weights[ends] - cumulative_weights
        # Halve the score of a window that starts or ends inside a highlight.
        is_inside = np.concatenate([[False], self.weights[1:] * self.weights[:-1] > 0, [False]])
        start = int(np.argmax(window_weights * np.where(is_inside | is_inside[ends], 0.5, 1)))
        end, weight = int(ends[start]), float(window_weights[start])
        spaces = [index for index in range(start, end) if self.text[index].isspace()]
        if start and spaces and self._is_trimmable(start, spaces[0] + 1):
            start = spaces[0] + 1
        if end < len(self.text) and spaces and self._is_trimmable(spaces[-1], end):
            end = max(spaces[-1], start)
        prefix = [make_muted("[…] ")] * (start > 0)
        suffix = [make_muted(" […]")] * (end < len(self.text))
        return weight, [*prefix, *self.get_runs(start, end), *suffix]

    def _is_trimmable(self, start: int, end: int) -> bool:
        return end - start < _MAX_TRIMMED_LENGTH and not self.weights[start:end].any()


def quote_texts(
    material: Material, text_ids: Sequence[str], highlights: Sequence[Highlight] = ()
) -> list[QuotedText]:
    """`highlights` are offsets into the edited texts, joined by `TEXT_SEPARATOR`."""
    questioned_ids = set(material.questioned.ids)
    originals = {
        text_id: material.get_original(
            text_id, "questioned" if text_id in questioned_ids else "known"
        )
        for text_id in text_ids
    }
    texts = _apply_highlights(originals, highlights)
    return [replace(text, omitted_parts=_find_omitted_parts(material, text)) for text in texts]


def fits_length(texts: Sequence[QuotedText], max_length: int) -> bool:
    separator_length = 3 * _LINE_BREAK_LENGTH * (len(texts) - 1)
    return sum(text.printed_length for text in texts) + separator_length <= max_length


def build_full_quotations(texts: Sequence[QuotedText]) -> list[Block]:
    blocks: list[Block] = []
    for text in texts:
        if len(texts) > 1:
            blocks.append(Paragraph(make_muted(text.text_id), is_small=True, keep_with_next=True))
        blocks.append(Quotation(text.get_runs()))
        if text.omitted_parts:
            parts = format_list(
                f"{part.reason_description} ({format_quotation(part.text)})"
                for part in text.omitted_parts
            )
            note = f"Left out on reading its file, as not the writer's own words: {parts}."
            blocks.append(Paragraph(note, is_small=True))
    return blocks + _build_removal_note(texts)


def build_excerpt(
    texts: Sequence[QuotedText], max_length: int, has_appendix: bool = False
) -> list[Block]:
    """Quote `texts` in full if they fit, and otherwise the excerpt with the largest weight.

    `has_appendix` adds a note that the appendices have the full quotations.
    """
    if fits_length(texts, max_length):
        return build_full_quotations(texts)
    excerpts = [text.select_excerpt(max_length) for text in texts]
    best_index = max(range(len(texts)), key=lambda index: excerpts[index][0])
    weight, runs = excerpts[best_index]
    note = "The passage with most evidence" if weight else "The opening"
    note += f" (from {texts[best_index].text_id})." if len(texts) > 1 else "."
    if has_appendix:
        note += (
            f" The appendices quote {'all the texts' if len(texts) > 1 else 'the text'} in full."
        )
    return [
        Quotation(runs),
        Paragraph(make_muted(note), is_small=True),
        *_build_removal_note(texts),
    ]


def build_text_evidence(
    texts: Sequence[QuotedText], evidence: Evidence | None, is_detailed: bool, opening: str = ""
) -> tuple[list[Block], list[Block]]:
    """One answer's blocks for the evidence chapter, and those for the appendix."""
    max_length = _DETAILED_QUOTATION_LENGTH if is_detailed else _BRIEF_QUOTATION_LENGTH
    blocks = build_excerpt(texts, max_length, has_appendix=True)
    appendix = [] if fits_length(texts, max_length) else build_full_quotations(texts)
    if evidence is None:
        return [*[Paragraph(opening, keep_with_next=True)] * bool(opening), *blocks], appendix
    introduction = [f"{opening} The shading compares ".lstrip(), *format_compared_names(evidence)]
    variant_count = _DETAILED_VARIANT_COUNT if is_detailed else _BRIEF_VARIANT_COUNT
    blocks = [
        Paragraph([*introduction, "."], keep_with_next=True),
        *blocks,
        *build_topic_note(evidence),
        *build_habits_table(evidence, None if is_detailed else _BRIEF_HABIT_COUNT, is_detailed),
        *build_variants_table(evidence.variants, variant_count),
    ]
    if not is_detailed:
        appendix += build_habits_table(evidence)
    if len(evidence.variants) > variant_count:
        appendix += build_variants_table(evidence.variants, _APPENDIX_VARIANT_COUNT)
    return blocks, appendix


def format_compared_names(evidence: Evidence) -> list[str | TextRun]:
    """The top candidate's and the rival's names, each in its highlight style."""
    return [TextRun(evidence.leader, "for"), " and ", TextRun(evidence.runner_up, "against")]


def build_habits_table(
    evidence: Evidence, max_habits: int | None = None, with_examples: bool = True
) -> list[Block]:
    """Up to `max_habits` habits for the top candidate, and one fewer for the rival."""
    habits = [
        *evidence.habits_for[:max_habits],
        *evidence.habits_against[: max_habits and max_habits - 1],
    ]
    if not habits:
        names = format_compared_names(evidence)
        return [Paragraph(["No single habit here separates ", *names, "."])]
    return build_contrast_table(habits, with_examples)


def build_contrast_table(habits: Sequence[Habit], with_examples: bool = True) -> list[Block]:
    """Habits that separate two sets of texts, with their counts in the questioned text, if any."""
    if not habits:
        return []
    first, second = habits[0].leader.label, habits[0].runner_up.label
    has_questioned = any(habit.questioned or habit.uses for habit in habits)
    rows: list[list[RichText]] = [
        [
            habit.description[:1].upper() + habit.description[1:],
            TextRun(first, "for") if habit.weight > 0 else TextRun(second, "against"),
            *[_format_questioned_count(habit)] * has_questioned,
            *(_format_usage(usage, with_examples) for usage in (habit.leader, habit.runner_up)),
        ]
        for habit in habits
    ]
    has_long_name = max(len(first), len(second)) > _MAX_SHORT_NAME_LENGTH
    columns = [
        TableColumn("Habit", 2.6 if with_examples else 3.4),
        TableColumn("Speaks for" if has_questioned else "Habit of", 2 if has_long_name else 1.5),
        *[TableColumn("Here", 1.15)] * has_questioned,
        *(TableColumn(label, 3.1 if with_examples else 2.35) for label in (first, second)),
    ]
    return [Table(columns, rows, f"Habits that separate {first} and {second}.")]


def build_variants_table(
    variants: Sequence[VariantRow], max_rows: int | None = None
) -> list[Block]:
    """The questioned text's variants, and how often the top candidates use them."""
    rows = [replace(row, others=row.others[:_MAX_COMPARED_AUTHORS]) for row in variants[:max_rows]]
    caption = "Variants: how often each makes the text's choice, out of their chances."
    caption += f" The first {len(rows)} of {len(variants)}." * (len(rows) < len(variants))
    return [build_frame_table(result_tables.build_variants_table(rows), caption)] if rows else []


def build_topic_note(evidence: Evidence) -> list[Block]:
    """A note on the highlighted words that reflect the topic rather than the style."""
    words = format_list(
        map(format_quotation, evidence.topic_words), max_items=len(evidence.topic_words)
    )
    note = f"Shaded for {evidence.leader}, but subject matter and no habit: {words}."
    return [Paragraph(note, is_small=True)] if words else []


def _apply_highlights(
    originals: Mapping[str, PassageRemoval], highlights: Sequence[Highlight]
) -> list[QuotedText]:
    """Map the strongest highlights from the joined, edited texts onto the original texts."""
    total_length = sum(len(original.text) for original in originals.values())
    max_count = max(total_length // _CHARACTERS_PER_HIGHLIGHT, _MIN_HIGHLIGHT_LIMIT)
    highlights = sorted(highlights, key=lambda highlight: -abs(highlight.weight))[:max_count]
    max_weight = max((abs(highlight.weight) for highlight in highlights), default=0) or 1
    texts, offset = [], 0
    for text_id, original in originals.items():
        text, length = original.text, len(original.remaining_text)
        weights, style_codes = np.zeros(len(text)), np.zeros(len(text), dtype=np.int8)
        for highlight in highlights:
            if offset <= highlight.start < min(highlight.end, offset + length):
                start = original.to_original_offset(highlight.start - offset)
                end = original.to_original_offset(min(highlight.end - offset, length) - 1) + 1
                strength = abs(highlight.weight) / max_weight
                weights[start:end] = strength / (end - start)
                code = _FOR_CODE if highlight.weight > 0 else _AGAINST_CODE
                style_codes[start:end] = code + (strength >= _STRONG_HIGHLIGHT_THRESHOLD)
        for start, end in original.spans:
            style_codes[start:end] = _REMOVED_CODE
        texts.append(QuotedText(text_id, text, weights, style_codes))
        offset += length + len(TEXT_SEPARATOR)
    return texts


def _find_omitted_parts(material: Material, text: QuotedText) -> tuple[TextPart, ...]:
    for loaded in material.load_results.values():
        for row in loaded.trimmed_rows[loaded.corpus.ids[loaded.trimmed_rows] == text.text_id]:
            if loaded.corpus.texts[row] == text.text:
                return tuple(part for part in loaded.get_original(row).parts if not part.is_used)
    return ()


def _build_removal_note(texts: Sequence[QuotedText]) -> list[Block]:
    count = sum(run.style == "removed" for text in texts for run in text.get_runs())
    note: RichText = [
        "The examiner left ",
        TextRun("what is struck through", "removed"),
        f" out of the analysis ({format_count(count, 'place')}).",
    ]
    return [Paragraph(note, is_small=True)] if count else []


def _format_questioned_count(habit: Habit) -> str:
    if opportunity_count := habit.questioned and habit.questioned.chances:
        return f"{habit.uses:,} of {opportunity_count:,}"
    return format_occurrences(habit.uses)


def _format_usage(usage: HabitUsage, with_example: bool) -> RichText:
    if not (with_example and usage.examples):
        return usage.summary
    example = usage.examples[0]
    before, after = (part.replace("\n", " ") for part in (example.before, example.after))
    if len(before) > _EXAMPLE_CONTEXT_LENGTH:
        before = "…" + before[-_EXAMPLE_CONTEXT_LENGTH:].split(" ", 1)[-1]
    if len(after) > _EXAMPLE_CONTEXT_LENGTH:
        after = after[:_EXAMPLE_CONTEXT_LENGTH].rsplit(" ", 1)[0] + "…"
    return [
        usage.summary,
        make_muted(f"\n{before}"),
        TextRun(example.match.replace("\n", "↵"), "match"),
        make_muted(f"{after} ({example.text_id})"),
    ]
