"""Every name that reaches a case file is listed in stored-fields.txt.

Renaming or removing one under "case", "history" or "parameters" requires a migration. Results are
decoded only by the version that wrote them, so changing their fields requires a new version number.
"""

import io
import json
import zipfile
from dataclasses import fields, is_dataclass
from enum import Enum
from pathlib import Path
from typing import Literal, TypeAliasType, get_args, get_origin, get_type_hints

import msgspec
import pandas as pd
import pyarrow.parquet as pq
import pytest

from nonstd.analyses.registry import ANALYSES
from nonstd.case.case import Case
from nonstd.case.file import SavedCase, write_case
from nonstd.case.report import ViewedAnswer
from nonstd.case.results import SavedResult, encode_result


def collect_names(annotation, path, visited, with_values):
    """Yield (path, names) for each dataclass and, if `with_values`, each enum and Literal."""
    if isinstance(annotation, TypeAliasType):
        annotation = annotation.__value__
    if get_origin(annotation) is Literal:
        yield from [(path, sorted(get_args(annotation)))] * with_values
    elif isinstance(annotation, type) and issubclass(annotation, Enum):
        yield from [(path, sorted(member.value for member in annotation))] * with_values
    elif not is_dataclass(annotation):
        for argument in get_args(annotation):
            yield from collect_names(argument, path, visited, with_values)
    elif annotation not in visited:
        visited.add(annotation)
        hints = get_type_hints(annotation)
        names = [field.name for field in fields(annotation) if field.name != "id_registry"]
        yield path, sorted(names)
        for name in names:
            yield from collect_names(hints[name], f"{path}.{name}", visited, with_values)


def list_stored_fields():
    visited = set()
    entries = [
        *collect_names(Case, "case", visited, True),
        *collect_names(ViewedAnswer, "history", visited, True),
    ]
    for name, analysis in ANALYSES.items():
        entries += collect_names(analysis.parameters_type, f"parameters.{name}", visited, True)
    for name, analysis in ANALYSES.items():
        entries += collect_names(analysis.result_type, f"results.{name}", visited, False)
    return [f"{path}: {', '.join(names)}".rstrip() for path, names in entries]


@pytest.mark.slow
def test_record_fields_are_pinned():
    expected = (Path(__file__).parent / "stored-fields.txt").read_text("utf-8").splitlines()
    assert list_stored_fields() == expected


def test_container_keys_are_pinned(posts):
    result = SavedResult("experiment", "1", encode_result(pd.DataFrame({"k": [1]})))
    with zipfile.ZipFile(io.BytesIO(write_case(SavedCase(posts.case, {}, [result])))) as archive:
        assert archive.namelist()[:2] == ["case.json", "case.json.sha256"]
        manifest = json.loads(archive.read("case.json"))
        registry = pq.read_table(io.BytesIO(archive.read(f"files/{manifest['case']['register']}")))
    assert manifest["format_version"] == 3
    assert " ".join(manifest) == "format_version written_by case choices results history"
    assert " ".join(manifest["case"]) == (
        "known questioned reference edits settings question notes report earlier rereadings "
        "register"
    )
    assert " ".join(manifest["results"][0]) == "kind key data"
    assert " ".join(registry.column_names) == "id place author text state role file sha256 choices"
    assert set(registry["state"].to_pylist()) == {"present"}
    encoded = msgspec.msgpack.decode(result.data)
    assert " ".join(encoded) == "is_list items"
    assert " ".join(encoded["items"][0]) == "type sentence value"
    assert list(encoded["items"][0]["value"]) == ["table as Parquet"]
