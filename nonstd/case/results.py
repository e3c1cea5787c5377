"""Serialization of results as plain data, which later versions can show without their classes."""

import io
import json
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import pandas as pd

_PARQUET_KEY = "table as Parquet"


@dataclass(frozen=True)
class SavedResult:
    """An encoded result of this version of nonstd."""

    name: str  # of the analysis
    key: str  # a content key of its inputs
    data: bytes  # from `encode_result`


@dataclass(frozen=True)
class EarlierResult:
    """A result of another version of nonstd, kept for display and never reused."""

    made_by: str  # such as "nonstd 0.1.0"
    title: str
    sentence: str
    details: str  # JSON: the result's fields, or a table's rows

    @classmethod
    def from_fields(cls, made_by: str, name: str, sentence: str, fields: Any) -> EarlierResult:
        """`fields` is a dict of the result's fields, or a list of a table's rows."""
        attributes = fields if isinstance(fields, dict) else {}
        subject = ", ".join(attributes.get("text_ids", ())) or attributes.get("method")
        title = name.capitalize() + (f": {subject}" if subject else "")
        return cls(made_by, title, sentence, msgspec.json.encode(fields).decode())

    @classmethod
    def from_encoded(cls, data: bytes, name: str, made_by: str) -> list[EarlierResult]:
        """Convert the output of any version's `encode_result`, one record for each item."""
        return [
            cls.from_fields(made_by, name, item["sentence"], _expand_tables(item["value"]))
            for item in msgspec.msgpack.decode(data)["items"]
        ]


def encode_result(value: Any) -> bytes:
    """Encode a dataclass, a list of dataclasses or a DataFrame, with each item's sentence.

    The format is MessagePack, because JSON cannot represent infinite values.
    """
    items = [
        {"type": type(item).__name__, "sentence": _get_sentence(item), "value": item}
        for item in (value if isinstance(value, list) else [value])
    ]
    return msgspec.msgpack.encode(
        {"is_list": isinstance(value, list), "items": items}, enc_hook=encode_array_or_table
    )


def decode_result(data: bytes, result_type: Any) -> Any:
    """Invert `encode_result`, or return None if `data` does not match `result_type`.

    `result_type` is a dataclass, `list[...]` of one, or `pd.DataFrame`. The type names in `data`
    are ignored, so a file cannot choose which classes are instantiated.
    """
    try:
        record = msgspec.msgpack.decode(data)
        values = [item["value"] for item in record["items"]]
        value = values if record["is_list"] else values[0]
        return msgspec.convert(value, result_type, dec_hook=_decode_array_or_table)
    except LookupError, TypeError, msgspec.DecodeError:
        return None


def read_parquet_rows(parquet: bytes) -> list[dict[str, Any]]:
    """Decode a table to JSON-compatible rows, with any non-default index as columns."""
    table = pd.read_parquet(io.BytesIO(parquet))
    if not isinstance(table.index, pd.RangeIndex):
        table = table.reset_index()
    return json.loads(table.to_json(orient="records", date_format="iso"))


def encode_array_or_table(value: Any) -> Any:
    """The msgspec `enc_hook` for NumPy and pandas values."""
    if isinstance(value, pd.DataFrame):
        return {_PARQUET_KEY: value.to_parquet()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise NotImplementedError(f"A case file cannot store a value of type {type(value).__name__}.")


def _decode_array_or_table(value_type: type, value: Any) -> Any:
    if value_type is pd.DataFrame:
        return pd.read_parquet(io.BytesIO(value[_PARQUET_KEY]))
    return np.array(value) if isinstance(value, list) else value


def _get_sentence(item: Any) -> str:
    if isinstance(item, pd.DataFrame):  # its attributes are columns
        return ""
    return getattr(item, "sentence", "") or getattr(getattr(item, "answer", None), "sentence", "")


def _expand_tables(value: Any) -> Any:
    """Replace each nested Parquet table with its rows."""
    if isinstance(value, dict):
        if _PARQUET_KEY in value:
            return read_parquet_rows(value[_PARQUET_KEY])
        return {str(name): _expand_tables(item) for name, item in value.items()}
    return list(map(_expand_tables, value)) if isinstance(value, list) else value
