"""Content hashes that are stable across processes, for cache keys and fingerprints."""

import hashlib
from dataclasses import fields, is_dataclass
from typing import Any

import msgspec
import numpy as np

from nonstd.corpus.batch import Batch
from nonstd.corpus.corpus import Corpus
from nonstd.reading.sources import Source


def compute_content_key(*values: Any) -> str:
    """Hash corpora, sources, dataclasses, arrays and built-in values to 32 hexadecimal digits.

    A dataclass is hashed by its field names and values; its class name is not included.
    """
    encoded = msgspec.msgpack.encode(_to_builtins(values), order="sorted")
    return hashlib.sha256(encoded).hexdigest()[:32]


def _to_builtins(value: Any) -> Any:
    """Convert recursively, replacing corpora and file contents with their cached digests."""
    if isinstance(value, Corpus):
        return value.fingerprint
    if isinstance(value, Source):
        return _get_keyed_fields(value) | {"data": value.sha256}
    if is_dataclass(value):
        return {name: _to_builtins(item) for name, item in _get_keyed_fields(value).items()}
    if isinstance(value, list | tuple | range | Batch):
        return [_to_builtins(item) for item in value]
    if isinstance(value, dict):
        return {key: _to_builtins(item) for key, item in value.items()}
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _get_keyed_fields(value: Any) -> dict[str, Any]:
    """Case files store keys, so a new field needs the metadata `omit_default` to preserve them."""
    return {
        field.name: item
        for field in fields(value)
        for item in [getattr(value, field.name)]
        if field.compare and not (field.metadata.get("omit_default") and item == field.default)
    }
