"""User text as escaped HTML: highlighted spans with their legends, and concordances."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from html import escape
from importlib.resources import files

import pandas as pd

from nonstd.detection.categories import Category
from nonstd.detection.scanner import Mark
from nonstd.presentation.charts.style import (
    BLUE,
    GREEN,
    ORANGE,
    PINK,
    RED,
    SHORT_LABEL_LENGTH,
    SKY,
    shorten_labels,
)
lazy from nonstd.evidence.results import Evidence
lazy from nonstd.features.concordance import CONTEXT_LENGTH

STYLESHEET = files(__package__).joinpath("highlighting.css").read_text(encoding="utf-8")
_CONCORDANCE_STYLESHEET = files(__package__).joinpath("concordance.css").read_text(encoding="utf-8")

# An underline is (colour, CSS border style).
SUPPORTING_UNDERLINE, OPPOSING_UNDERLINE = (BLUE, "solid"), (ORANGE, "dotted")
# Fourteen colours cannot be distinguished, so six are combined with three line styles.
_UNDERLINES = [
    (colour, line_style)
    for line_style in ("solid", "dotted", "dashed")
    for colour in (ORANGE, BLUE, GREEN, PINK, RED, SKY)
]
_CATEGORY_UNDERLINES = dict(zip(Category, _UNDERLINES, strict=False))


@dataclass(frozen=True)
class HighlightSpan:
    """A character range with inline CSS and a tooltip. Without `style` it is only clickable."""

    start: int
    end: int
    style: str = ""
    title: str = ""


def build_highlight_style(colour: str, line_style: str = "solid", strength: float = 1.0) -> str:
    """Return CSS for a background whose opacity rises with `strength`, and an underline."""
    alpha = round(255 * (0.1 + 0.25 * strength))
    return f"background:{colour}{alpha:02x};border-bottom:2px {line_style} {colour}"


def build_category_style(category: Category) -> str:
    return build_highlight_style(*_CATEGORY_UNDERLINES[category], strength=0.6)


def build_mark_spans(marks: Iterable[Mark]) -> list[HighlightSpan]:
    return [
        HighlightSpan(
            mark.start, mark.end, build_category_style(mark.category), mark.category.title_text
        )
        for mark in marks
    ]


def build_category_legend(categories: Iterable[Category]) -> dict[str, str]:
    """Map the title of each distinct category to its style, in the enum's order."""
    present = set(categories)
    return {
        category.title_text: build_category_style(category)
        for category in Category
        if category in present
    }


def build_evidence_spans(evidence: Evidence) -> list[HighlightSpan]:
    """Scale both candidates' spans by one maximum, so that weak counter-evidence looks weak."""
    max_weight = max((abs(highlight.weight) for highlight in evidence.shades), default=1.0)
    spans = []
    for highlight in evidence.shades:
        underline, candidate = OPPOSING_UNDERLINE, evidence.runner_up
        if highlight.weight > 0:
            underline, candidate = SUPPORTING_UNDERLINE, evidence.leader
        style = build_highlight_style(*underline, strength=1.6 * abs(highlight.weight) / max_weight)
        spans.append(HighlightSpan(highlight.start, highlight.end, style, f"For {candidate}"))
    return spans


def build_evidence_legend(evidence: Evidence) -> dict[str, str]:
    return {
        f"For {evidence.leader}": build_highlight_style(*SUPPORTING_UNDERLINE),
        f"For {evidence.runner_up}": build_highlight_style(*OPPOSING_UNDERLINE),
    }


def render_highlighted_text(
    text: str, spans: Iterable[HighlightSpan], start: int = 0, end: int | None = None
) -> str:
    """Render text[start:end] with its spans. A span that overlaps an earlier one is skipped."""
    end = len(text) if end is None else end
    parts, position = [], start
    for span in sorted(spans, key=lambda span: span.start):
        if span.start < position or span.start >= end:
            continue
        tag = "mark" if span.style else "span"
        attributes = f' style="{escape(span.style)}" title="{escape(span.title)}"' * (tag == "mark")
        parts.append(escape(text[position : span.start]))
        position = min(span.end, end)
        content = escape(text[span.start : position])
        parts.append(f'<{tag} data-start="{span.start}"{attributes}>{content}</{tag}>')
    return f'<div class="nonstd-text">{"".join(parts)}{escape(text[position:end])}</div>'


def render_legend(styles: Mapping[str, str]) -> str:
    """Render a row of labels from a mapping of label to inline CSS."""
    entries = (
        f'<mark style="{escape(style)}">{escape(label)}</mark>' for label, style in styles.items()
    )
    return f'<div class="nonstd-legend">{" ".join(entries)}</div>'


def render_concordance(lines: pd.DataFrame) -> str:
    """Render the table of `Concordance.in_context`. Narrow windows clip the ends of each line."""
    authors = lines["author"].fillna("")
    labels = (shorten_labels(column, SHORT_LABEL_LENGTH) for column in (authors, lines["id"]))
    rows = [
        "<tr>"
        f'<td class="source" title="{escape(author)}">{escape(author_label)}</td>'
        f'<td class="before"><div><span>{_render_ellipsis(line["before"])}'
        f"{_escape_line(line['before'])}</span></div></td>"
        # The match and its right context share a cell, since a gap would look like a typed space.
        f'<td class="after"><div><span>{_render_match(line["word"], line["marked"])}'
        f"{_escape_line(line['after'])}{_render_ellipsis(line['after'])}</span></div></td>"
        f'<td class="source" title="{escape(line["id"])}">{escape(id_label)}</td>'
        "</tr>"
        for line, author, author_label, id_label in zip(
            lines.to_dict("records"), authors, *labels, strict=True
        )
    ]
    header = "<tr><th>author</th><th colspan=2>uses, with marks underlined</th><th>text</th></tr>"
    return (
        f'<style>{_CONCORDANCE_STYLESHEET}</style><div class="nonstd-concordance" tabindex="0">'
        f"<table><thead>{header}</thead><tbody>{''.join(rows)}</tbody></table></div>"
    )


def _render_match(text: str, is_marked: bool) -> str:
    tag = "mark" if is_marked else "span"
    return f'<{tag} class="hit">{_escape_line(text)}</{tag}>'


def _render_ellipsis(context: str) -> str:
    return '<span class="cut">⋯</span>' if len(context) == CONTEXT_LENGTH else ""


def _escape_line(text: str) -> str:
    return escape(text.replace("\n", " ↵ "))
