"""Report blocks on reliability: checks, validation on the case's texts, and benchmark results."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from importlib.resources import files

import numpy as np

from nonstd.formatting import format_list
from nonstd.presentation.report.blocks import (
    Block,
    Figure,
    Paragraph,
    RichText,
    Table,
    TableColumn,
    TextRun,
    build_table,
    make_bold,
)
from nonstd.presentation.report.provenance import uses_custom_model
from nonstd.tasks.attribution.results import Check, CheckId, CheckStatus, Examination, Validation
lazy from nonstd.presentation.charts.attribution import plot_validation

ADVERSE_STATUSES = (CheckStatus.CAUTION, CheckStatus.FAILED)
ERROR_RATES_DIRECTORY = files("nonstd") / "data" / "measured"

_MAX_PLOTTED_VALIDATIONS = 3


def format_subject(text_ids: Sequence[str]) -> str:
    """Name a question by its text, or by its pooled texts."""
    return format_list(text_ids, max_items=3) + ", pooled" * (len(text_ids) > 1)


def format_percent_range(fractions: Iterable[float]) -> str:
    """The range of observed proportions. Unlike probabilities, they may be 0% or 100%."""
    low, high = (f"{fraction:.0%}" for fraction in np.quantile(list(fractions), [0, 1]))
    return low if low == high else f"{low} to {high}"


def build_checks_table(checks: Sequence[Check], caption: str = "") -> list[Block]:
    rows: list[list[RichText]] = [
        [
            check.title,
            TextRun(
                check.status.capitalize(), "bold" if check.status in ADVERSE_STATUSES else "plain"
            ),
            check.sentence,
        ]
        for check in checks
    ]
    widths = {"Check": 2.6, "Result": 1.15, "What was found": 7}
    columns = [TableColumn(title, width) for title, width in widths.items()]
    return [Table(columns, rows, caption)] if rows else []


def collect_warnings(checks: Sequence[Check]) -> list[str]:
    return [check.warning for check in checks if check.warning]


def build_warning_paragraph(warnings: Sequence[str]) -> list[Block]:
    return [Paragraph([make_bold("Caution. "), " ".join(warnings)])] if warnings else []


def build_validation_blocks(examinations: Sequence[Examination], is_detailed: bool) -> list[Block]:
    """The held-out validation, then each answer's checks or, unless `is_detailed`, their counts."""
    checked = [examination for examination in examinations if examination.checks]
    if not checked:
        return [Paragraph("No text could be scored, so there was nothing to check.")]
    blocks = _build_held_out_blocks(examinations, is_detailed)
    if is_detailed:
        for examination in checked:
            caption = f"The checks on {format_subject(examination.text_ids)}."
            blocks += build_checks_table(examination.checks, caption)
        return blocks
    counts = Counter(
        (check.title, check.status) for examination in checked for check in examination.checks
    )
    rows = [
        [title, *(f"{counts[title, status]:,}" for status in CheckStatus)]
        for title in dict.fromkeys(title for title, _ in counts)
    ]
    status_columns = (TableColumn(status.capitalize(), align_right=True) for status in CheckStatus)
    caption = "How many answers passed each check. Appendix D gives every result in words."
    return [*blocks, Table([TableColumn("Check", 4), *status_columns], rows, caption)]


def format_reliability(examinations: Sequence[Examination]) -> str:
    """Summarize the held-out validation for the report's first page."""
    if not (validations := list(_group_by_validation(examinations))):
        is_scored = any(examination.answer.candidates for examination in examinations)
        return (
            "How often the method is right on this case's own texts was not measured." * is_scored
        )
    correct = format_percent_range(result.named_rightly / result.samples for result in validations)
    wrong = format_percent_range(result.named_wrongly / result.samples for result in validations)
    sentence = (
        f"Tried on this case's own known texts, the method named the right writer for {correct} of "
        f"the samples, a wrong one for {wrong}, and otherwise nobody."
    )
    if false_accept_rates := [
        result.strangers_named / result.strangers for result in validations if result.strangers
    ]:
        accepted = format_percent_range(false_accept_rates)
        sentence += f" With the writer left out of the candidates, {accepted} got a name."
    return sentence + _format_genre_caveat(examinations)


def build_error_rate_blocks(name: str) -> list[Block]:
    """Convert `name`.md in `ERROR_RATES_DIRECTORY`: a description, then a Markdown table."""
    lines = (ERROR_RATES_DIRECTORY / f"{name}.md").read_text("utf-8").replace("**", "").splitlines()
    description = " ".join(line for line in lines if line and not line.startswith("|"))
    titles, _, *rows = (
        [cell.strip() for cell in line.strip("| ").split("|")]
        for line in lines
        if line.startswith("|")
    )
    caption = "Rates measured on other material than this case's."
    if uses_custom_model():
        description += " These rates are for the model that is shipped; this report used another."
    return [Paragraph(description), build_table(titles, rows, caption)]


def _group_by_validation(examinations: Sequence[Examination]) -> dict[Validation, list[str]]:
    """The subjects that share each validation, by ascending sample length."""
    subjects = defaultdict(list)
    for examination in examinations:
        if examination.validation:
            subjects[examination.validation].append(format_subject(examination.text_ids))
    return dict(sorted(subjects.items(), key=lambda item: item[0].words))


def _build_held_out_blocks(examinations: Sequence[Examination], is_detailed: bool) -> list[Block]:
    if not (groups := _group_by_validation(examinations)):
        return []
    indices = np.linspace(0, len(groups) - 1, _MAX_PLOTTED_VALIDATIONS).round().astype(int)
    plotted = [list(groups)[index] for index in np.unique(indices)]
    qualifier = ", for the shortest, middle and longest samples" * (len(plotted) < len(groups))
    blocks: list[Block] = [
        Paragraph(
            "Samples of the known texts, as near as possible in length to the questioned ones, "
            "were held out and answered as if their writers were unknown. For “strangers”, the "
            "writer was also left out of the candidates, so that any name is wrong."
            + _format_genre_caveat(examinations)
        ),
        Figure(plot_validation(plotted), f"What became of the held-out samples{qualifier}."),
    ]
    if is_detailed:
        return blocks
    rows = [
        [
            format_list(subjects, max_items=2),
            *(
                f"{count:,}"
                for count in (
                    result.words,
                    result.samples,
                    result.named_rightly,
                    result.named_wrongly,
                )
            ),
            f"{result.strangers_named:,} of {result.strangers:,}"
            if result.strangers
            else "not tried",
        ]
        for result, subjects in groups.items()
    ]
    titles = ("Words a sample", "Samples", "Right name", "Wrong name", "Strangers named")
    count_columns = (TableColumn(title, 1.1, align_right=True) for title in titles)
    columns = [TableColumn("Stands for", 3), *count_columns]
    return [*blocks, Table(columns, rows, "The trials, by length of text.")]


def _format_genre_caveat(examinations: Sequence[Examination]) -> str:
    subjects = [
        format_subject(examination.text_ids)
        for examination in examinations
        for check in examination.checks
        if check.id is CheckId.KIND and check.status in ADVERSE_STATUSES
    ]
    if not subjects:
        return ""
    names = format_list(subjects, max_items=3)
    return f" These rates do not apply to {names}, which may be of another kind."
