"""The tasks' results as tables for analysts, shared by the pages, the commands and the report."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from nonstd.corpus.corpus import Corpus
from nonstd.formatting import format_list, format_quotation
lazy from nonstd.evidence.results import HabitUsage, VariantRow
lazy from nonstd.evidence.sentences import CLOSEST_HEADLINE
lazy from nonstd.scoring.calibration import grade_margin
lazy from nonstd.tasks.attribution.results import Answer
lazy from nonstd.tasks.clustering.results import ClusteringResult
lazy from nonstd.tasks.linking.results import LinkingResult, Repost
lazy from nonstd.tasks.segmentation import SegmentationResult

FIRMNESS_EXPLANATION = (
    "In trials with bloggers, over nine in ten pairs of texts in a firm group were one writer's, "
    "and about half in a loose group."
)
LINK_SCORE_EXPLANATION = (
    "A pair is linked when its score is over 0, and each further point makes one person about ten "
    "times as likely."
)
_EXCERPT_LENGTH = 70
_FEATURE_LABELS = {
    "Yule's K": "repeated words (Yule's K)",
    "Simpson's D": "repeated words (Simpson's D)",
    "Sichel's S": "words used twice (Sichel's S)",
    "Honoré's R": "varied words (Honoré's R)",
    "Brunet's W": "repeated words (Brunet's W)",
    "entropy": "varied words (entropy)",
    "characters": "characters in a text",
    "words": "words in a text",
    "lines": "lines in a text",
    "sentences": "sentences in a text",
    "paragraphs": "paragraphs in a text",
    "net abbreviations": "chat abbreviations",
}
# Rates per word or per character are far below 1, so they are displayed per this many units.
_RATE_MULTIPLIERS = {"word": 1_000, "character": 10_000}


def build_answers_table(ids: Iterable[str], answers: Iterable[Answer]) -> pd.DataFrame:
    """Return one row per questioned text. Only a named author is shown, never a mere top rank."""
    rows = []
    for text_id, answer in zip(ids, answers, strict=True):
        outcome = CLOSEST_HEADLINE.lower() if answer.is_ranking_only else str(answer.outcome)
        notes = " ".join(answer.notes)
        rows.append((text_id, answer.words, outcome, answer.author, answer.sentence, notes))
    return pd.DataFrame(rows, columns=["Text", "Words", "Outcome", "Author", "Answer", "Notes"])


def build_variants_table(rows: Sequence[VariantRow]) -> pd.DataFrame:
    """Return one row per choice: the questioned text's variant, and its count in each sample."""

    def format_usage(usage: HabitUsage) -> str:
        return f"{usage.uses:,} of {usage.chances:,}" if usage.chances else "never came up"

    names = ["Choice", "Written here", "This text", *(usage.label for usage in rows[0].others)]
    columns: list[str] = []
    for name in (*names, "People at large"):
        # An author's name can equal another column's, and column names must be unique.
        while name in columns:
            name += " "
        columns.append(name)
    cells = [
        [row.choice, row.variant, *map(format_usage, (row.questioned, *row.others)), row.rarity]
        for row in rows
    ]
    return pd.DataFrame(cells, columns=columns)


def build_clusters_table(corpus: Corpus, result: ClusteringResult) -> pd.DataFrame:
    """Return one row per group."""
    rows = [
        {"group": number, "texts": len(group.rows), "firmness": group.firmness}
        | ({"authors given": _list_authors(corpus, group.rows)} if len(corpus.author_names) else {})
        | {"most typical first": format_list(corpus.ids[list(group.rows)], max_items=6)}
        for number, group in enumerate(result.groups, start=1)
    ]
    return pd.DataFrame(rows)


def build_cluster_members_table(corpus: Corpus, result: ClusteringResult) -> pd.DataFrame:
    """Return one row per text, in corpus order."""
    metadata = corpus.to_frame()[["id", "author"] if len(corpus.author_names) else ["id"]]
    excerpts = [_format_excerpt(text) for text in corpus.texts]
    return pd.concat([metadata, result.to_frame()], axis="columns").assign(opening=excerpts)


def build_account_pairs_table(result: LinkingResult) -> pd.DataFrame:
    strengths = [grade_margin(score * np.log(10)) for score in result.scores]
    return result.to_frame().drop(columns="linked").assign(strength=strengths)


def build_reposts_table(result: LinkingResult) -> pd.DataFrame:
    rows = [(repost.account, repost.source, len(repost.rows)) for repost in result.reposts]
    return pd.DataFrame(rows, columns=["account", "source", "copies"])


def build_copies_table(corpus: Corpus, repost: Repost) -> pd.DataFrame:
    copies, originals = list(repost.rows), list(repost.originals)
    excerpts = [_format_excerpt(corpus.texts[row]) for row in copies]
    columns = {"copy": corpus.ids[copies], "original": corpus.ids[originals], "opening": excerpts}
    return pd.DataFrame(columns)


def build_segments_table(
    history: Corpus, result: SegmentationResult, answers: Sequence[Answer | None] = ()
) -> pd.DataFrame:
    """Return one row per segment, with its attribution if `answers` has any."""
    segments = result.segments
    table = pd.DataFrame(
        {
            "writer": [segment.name for segment in segments],
            "from": [describe_position(history, result, segment.start) for segment in segments],
            "to": [segment.end for segment in segments],
            "words": [segment.word_count for segment in segments],
        }
    )
    if any(answers):
        table["among the known authors"] = [
            "Not asked" if answer is None else answer.headline for answer in answers
        ]
    return table


def get_message_dates(history: Corpus) -> list[str | None]:
    """Return each message's date, or an empty list for a single document or an undated corpus."""
    return history.column("date").tolist() if len(history) > 1 and "date" in history.columns else []


def describe_position(history: Corpus, result: SegmentationResult, position: int) -> str:
    """Identify a message by number and date, or a character offset by the words that follow it."""
    if result.is_document:
        excerpt = format_quotation(history.texts[0][position : position + 200], 32)
        return f"character {position + 1:,}, {excerpt}"
    date = history.column("date")[position] if "date" in history.columns else None
    return f"message {position + 1:,}" + (f" ({date[:16].replace('T', ' ')})" if date else "")


def describe_change_point(history: Corpus, result: SegmentationResult, change_index: int) -> str:
    change, segment = result.changes[change_index], result.segments[change_index + 1]
    earlier_writers = {earlier.writer for earlier in result.segments[: change_index + 1]}
    sentence = (
        f"{segment.name} {'returns' if segment.writer in earlier_writers else 'starts'} at "
        f"{describe_position(history, result, change.position)}. The evidence is {change.strength}."
    )
    if change.earliest == change.latest:
        return sentence
    unit = "character" if result.is_document else "message"
    interval = f"{change.earliest + 1:,} to {change.latest + 1:,}"
    return f"{sentence} It could be anywhere from {unit} {interval}."


def format_marker_table(markers: pd.DataFrame) -> pd.DataFrame:
    """Relabel the features of `find_class_markers`, and format its means as `here`, `elsewhere`."""
    features = [_parse_feature_name(feature) for feature in markers["feature"]]

    def format_column(column: str) -> list[str]:
        pairs = zip(markers[column], features, strict=True)
        return [_format_mean(mean, unit) for mean, (_, unit) in pairs]

    labels = [label for label, _ in features]
    return markers.assign(
        feature=labels, here=format_column("mean"), elsewhere=format_column("others")
    )


def _parse_feature_name(feature: str) -> tuple[str, str | None]:
    """Return the display label, and the unit if the feature is a rate per word or character."""
    name, _, unit = feature.rpartition(" per ")
    if unit in _RATE_MULTIPLIERS:
        return _FEATURE_LABELS.get(name, name), unit
    return _FEATURE_LABELS.get(feature, feature), None


def _format_mean(mean: float, unit: str | None) -> str:
    if mean == 0:
        return "none"
    value = mean * (_RATE_MULTIPLIERS[unit] if unit else 1)
    digits = 0 if value >= 10 else 1 if unit or value >= 1 else 3
    text = f"{value:,.{digits}f}" if round(value, digits) else f"under {10**-digits}"
    return f"{text} in {_RATE_MULTIPLIERS[unit]:,} {unit}s" if unit else f"{text} on average"


def _list_authors(corpus: Corpus, rows: Sequence[int]) -> str:
    counts = pd.Series(corpus.authors[list(rows)]).fillna("no author").value_counts()
    return format_list((f"{author} ({count:,})" for author, count in counts.items()), max_items=3)


def _format_excerpt(text: str) -> str:
    return format_quotation(text[: 4 * _EXCERPT_LENGTH], _EXCERPT_LENGTH)[1:-1]
