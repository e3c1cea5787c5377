"""What the report's sections on clustering, linking and segmentation share."""

from collections.abc import Iterable
from dataclasses import replace

from nonstd.case.material import Material
from nonstd.presentation.report import evidence
from nonstd.presentation.report.blocks import Block, Paragraph
from nonstd.tasks.findings import FindingExplanation

MAX_EXPLANATIONS = 5
MAX_APPENDIX_ROWS = 500
STYLE_MODEL_PARAGRAPH = Paragraph(
    "Each text is described by a style model, which learned from thousands of writers which "
    "spellings, signs and small words stay with a person from one text to the next. Copied "
    "passages are left out first. The method has not been peer reviewed."
)
NO_VALIDATION_PARAGRAPH = Paragraph(
    "The writers of these texts are in question, so the method was not tried on them. Its error "
    "rates on other material are under “The method”."
)
POST_HOC_HABITS_LIMIT = (
    "The habits that are listed were picked out after the finding, from the same texts. They "
    "describe it, and are not a second proof."
)

_MAX_EXCERPT_LENGTH = 700
_MAX_HABITS_PER_SIDE = 4


def format_max_strength(strengths: Iterable[str]) -> str:
    present = set(strengths)
    return next((f"{grade} evidence" for grade in ("strong", "moderate") if grade in present), "")


def build_explanation_blocks(material: Material, explanation: FindingExplanation) -> list[Block]:
    """The strongest habits of each side, and the passage with the most evidence."""
    positive = [habit for habit in explanation.habits if habit.weight > 0]
    negative = [habit for habit in explanation.habits if habit.weight < 0]
    habits = positive[:_MAX_HABITS_PER_SIDE] + negative[:_MAX_HABITS_PER_SIDE]
    offset = explanation.start
    highlights = [
        replace(highlight, start=highlight.start + offset, end=highlight.end + offset)
        for highlight in explanation.evidence.shades
    ]
    texts = evidence.quote_texts(material, explanation.ids, highlights)
    names = evidence.format_compared_names(explanation.evidence)
    return [
        *(evidence.build_contrast_table(habits) or [Paragraph("No single habit stands out.")]),
        Paragraph(["The shading compares ", *names, "."], keep_with_next=True),
        *evidence.build_excerpt(texts, _MAX_EXCERPT_LENGTH),
    ]
