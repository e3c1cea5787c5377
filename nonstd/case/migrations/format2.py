"""Formats 1 and 2 recorded the questions that had been viewed among the pages' choices."""

from collections.abc import Iterator
from typing import Any

from nonstd.case.report import ViewedAnswer
from nonstd.corpus.corpus import LANGUAGE_COLUMN
from nonstd.models.registry import DEFAULT_METHOD, METHODS

_HISTORY_KEYS = ("report_attempts", "verification_asked", "discovery_asked", "language_asked")


def extract_history(choices: dict[str, Any]) -> tuple[dict[str, Any], tuple[ViewedAnswer, ...]]:
    """Split a saved case's choices into the remaining choices and the history of viewed answers.

    Only attribution recorded its answers, so the other entries have no headline.
    """
    remaining = {key: value for key, value in choices.items() if key not in _HISTORY_KEYS}
    return remaining, tuple(_convert_entries(choices))


def _convert_entries(choices: dict[str, Any]) -> Iterator[ViewedAnswer]:
    method_names = {method.title: name for name, method in METHODS.items()}
    for run in choices.get("report_attempts", []):
        method, candidate_ids = method_names.get(run["method"], DEFAULT_METHOD), run["candidates"]
        for text_ids, author_id, author_name, headline in run["answers"]:
            parameters = {"questions": [text_ids], "method": method}
            yield ViewedAnswer(
                "attribution", parameters, headline, author_id, author_name, tuple(candidate_ids)
            )
    for suspect_id, *text_ids in choices.get("verification_asked", []):
        # In those formats, reference texts replaced the other known authors by default.
        include_known = choices.get("verification_include_known", False)
        parameters = {
            "suspect_id": suspect_id,
            "questions": [text_ids],
            "include_known": include_known,
        }
        yield ViewedAnswer("verification", parameters, "")
    viewed = choices.get("discovery_asked", {})
    for subject, writer_count in viewed.get("groups", []):
        yield ViewedAnswer("clustering", {"subject": subject, "writer_count": writer_count}, "")
    if viewed.get("links"):
        yield ViewedAnswer("linking", {}, "")
    for subject in viewed.get("changes", []):
        parameters = {"subject": subject, "attribute_segments": "if_changed"}
        yield ViewedAnswer("segmentation", parameters, "")
    for text_id in choices.get("language_asked", []):
        selection = {
            "column": choices.get("language_column") or LANGUAGE_COLUMN,
            "languages": choices.get("language_choice", []),
        }
        parameters = {
            "text_id": text_id,
            "method": choices.get("language_method", DEFAULT_METHOD),
            "dataset": {"label": LANGUAGE_COLUMN, "shuffle": True, "language_selection": selection},
        }
        yield ViewedAnswer("native_language", parameters, "")
