"""JSON and JSON Lines, in the table orientations of pandas and of common exports."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Any

from nonstd.errors import InputError
from nonstd.reading.limits import MAX_JSON_VALUES, MAX_ROW_SIZE
from nonstd.reading.sources import InputFile
from nonstd.reading.summary import FileReport, SkipReason
from nonstd.reading.tables import (
    Record,
    RowBatch,
    assign_column_roles,
    batch_records,
    is_text_column,
    normalize_column_name,
    score_header,
)

# Numbers are kept as strings, so that the id 7 does not become "7.0".
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)
_MAX_FLATTENED_DEPTH = 2
# The keys of the objects in which Reddit's listings and X's archives wrap every record.
_WRAPPER_KEYS = ({"kind", "data"}, {"tweet"})


def is_json(head: str) -> bool:
    """Detect by content: Reddit's dumps have no extension, and other programs may add .txt."""
    return bool(re.match(r'\s*(\[\s*)?\{\s*"[^"\n]{1,80}"\s*:', head))


def count_json_rows(file: InputFile) -> int:
    """Count the records of JSON Lines; return 0 for a .json file."""
    if file.suffix == ".json":
        return 0
    return sum(block.count(b"\n{") for block in file.iter_blocks()) + 1


def read_json(file: InputFile, report: FileReport) -> Iterator[RowBatch]:
    if _is_json_lines(file):
        report.format, report.unit = "JSON Lines", "line"
        values = _parse_json_lines(file, report)
    else:
        report.unit = "record"
        values = enumerate(_extract_records(parse_json(file), file), start=1)
    records = _flatten_records(_explode_text_lists(values, file), report)
    return assign_column_roles(batch_records(records), file.options, report)


def _is_json_lines(file: InputFile) -> bool:
    """Detect by content, because both formats occur with both extensions."""
    if (
        file.size > MAX_ROW_SIZE
        and file.suffix in (".json", ".txt")
        and "\n" not in file.read_head()
    ):
        return False
    lines = list(islice((line.rstrip() for line in file.iter_lines() if line.strip()), 3))
    if file.suffix in (".jsonl", ".ndjson"):
        return not any(line.strip() in ("[", "{") or line.startswith("[{") for line in lines[:1])
    return len(lines) > 1 and all(line[0] == "{" and line[-1] == "}" for line in lines[:2])


def parse_json(file: InputFile, prefix_end: str | None = None) -> Any:
    """Parse a JSON document, with numbers as strings, skipping the text through `prefix_end`."""
    text = (
        file.read_text().partition(prefix_end)[2].rstrip("; \n") if prefix_end else file.read_text()
    )
    if sum(map(text.count, ",[{")) > MAX_JSON_VALUES:
        raise InputError(f"It has over {MAX_JSON_VALUES:,} values. Divide it, or use JSON Lines.")
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"It is not valid JSON at line {error.lineno}, column {error.colno} ({error.msg}). "
            "Correct it there, or export it again."
        ) from error


def _parse_json_lines(file: InputFile, report: FileReport) -> Iterator[tuple[int, Any]]:
    for line_number, line in enumerate(file.iter_lines(), start=1):
        try:
            if line.strip():
                yield line_number, _DECODER.decode(line)
        except json.JSONDecodeError, RecursionError:
            report.skip_rows(SkipReason.INVALID_JSON, line_number)


def _extract_records(value: Any, file: InputFile) -> list[Any]:
    """Convert a JSON document in any supported orientation to a list of records."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [dict(zip(value["columns"], row, strict=True)) for row in value["data"]]
    lists = {key: item for key, item in value.items() if isinstance(item, list)}
    tables = {key: item for key, item in lists.items() if item and isinstance(item[0], dict)}
    has_column_keys = score_header(list(value), file.options)
    if len(lists) == len(value) and not tables:
        if not has_column_keys:  # author -> texts
            return [{"author": key, "text": text} for key in lists for text in lists[key]]
        if len({len(column) for column in lists.values()}) > 1:
            raise InputError("Its columns differ in length. Give every column one value per text.")
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if any(
        normalize_column_name(key) == "text" and isinstance(item, str)
        for key, item in value.items()
    ):
        return [value]
    if tables:
        return _select_record_lists(tables, file)
    if all(isinstance(item, dict) for item in value.values()):
        if len(value) == 1 and not has_column_keys and _has_list_value(*value.values()):
            return _extract_records(next(iter(value.values())), file)
        if not has_column_keys:  # id -> record
            return [{"id": key} | record for key, record in value.items()]
        rows = dict.fromkeys(row for column in value.values() for row in column)
        return [{name: column.get(row) for name, column in value.items()} for row in rows]
    return [value]


def _has_list_value(value: dict[str, Any]) -> bool:
    return any(isinstance(item, list) for item in value.values())


def _select_record_lists(tables: dict[str, list[Any]], file: InputFile) -> list[Any]:
    """Concatenate the lists whose records have a text field, or else take the longest list."""

    def has_text_field(records: list[Any]) -> bool:
        keys = {key for record in records[:100] if isinstance(record, dict) for key in record}
        return any(is_text_column(key, file.options) for key in keys)

    text_tables = {key: records for key, records in tables.items() if has_text_field(records)}
    if len(text_tables) < 2:
        return max((text_tables or tables).values(), key=len)
    return [
        record | {"list": key} if isinstance(record, dict) else record
        for key, records in text_tables.items()
        for record in records
    ]


def _explode_text_lists(
    values: Iterable[tuple[int, Any]], file: InputFile
) -> Iterator[tuple[int, Any]]:
    """Unwrap records, and yield one record per text of {"author": ..., "messages": [...]}."""
    # The comments on a post are not by its author.
    is_text_key = cache(
        lambda key: is_text_column(key, file.options) and "comment" not in key.lower()
    )
    for number, value in values:
        if isinstance(value, dict) and len(value) < 3 and set(value) in _WRAPPER_KEYS:
            inner = value.get("data") or value.get("tweet")
            value = inner if isinstance(inner, dict) else value
        keys = list(filter(is_text_key, value)) if isinstance(value, dict) else []
        if len(keys) != 1 or not isinstance(value[keys[0]], list):
            yield number, value
            continue
        shared_fields = {key: item for key, item in value.items() if key not in keys}
        for item in value[keys[0]] or [None]:
            fields = {keys[0]: item} if isinstance(item, str) else item
            yield number, shared_fields | fields if isinstance(fields, dict) else None


def _flatten_records(
    values: Iterable[tuple[int, Any]], report: FileReport
) -> Iterator[tuple[int, Record]]:
    for number, value in values:
        if isinstance(value, str):
            yield number, {"text": value}
        elif isinstance(value, dict) and value:
            yield number, dict(_flatten_fields(value))
        else:
            report.skip_rows(SkipReason.NOT_A_RECORD, number)


def _flatten_fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str | None]]:
    """Yield the fields as strings, with dotted names such as "user.name" for nested objects."""
    for key, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < _MAX_FLATTENED_DEPTH:
            yield from _flatten_fields(value, f"{prefix}{key}.")
        elif value is None or isinstance(value, str):
            yield f"{prefix}{key}", value
        else:
            yield f"{prefix}{key}", json.dumps(value, ensure_ascii=False)
