"""The case file: a zip of content-addressed blobs and a JSON manifest that refers to them."""

import hashlib
import io
import os
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

import nonstd
from nonstd.case.case import ROLES, Case
from nonstd.case.id_registry import TextIdRegistry
from nonstd.case.redaction import redact_removed_files
from nonstd.case.report import ViewedAnswer
from nonstd.case.results import EarlierResult, SavedResult, encode_array_or_table
from nonstd.errors import InputError
lazy from nonstd.case.migrations.format1 import migrate_case
lazy from nonstd.case.migrations.format2 import extract_history

FORMAT_VERSION = 3
CASE_FILE_SUFFIX = ".nonstd"

_MANIFEST_ENTRY, _MANIFEST_HASH_ENTRY = "case.json", "case.json.sha256"
_ID_REGISTRY_KEY = "register"
_MAX_UNCOMPRESSED_BYTES = 3_000_000_000

BlobReader = Callable[[str, str], bytes]  # (SHA-256, description for error messages) -> content


@dataclass(frozen=True)
class SavedCase:
    """The content of a case file.

    Parameters
    ----------
    case : Case
        Files, edits and settings. Results of other versions of nonstd are in `case.earlier`.
    choices : dict
        The state of the dashboard's widgets, as JSON values.
    results : list of SavedResult
        The encoded results of this version.
    history : tuple of ViewedAnswer
        The answers that the dashboard displayed.

    Examples
    --------
    >>> from nonstd.case.case import Case
    >>> saved = SavedCase(Case(notes="Found on the gate."), {"words_author": "Ron"})
    >>> read_case(write_case(saved)) == saved
    True
    """

    case: Case
    choices: dict[str, Any] = field(default_factory=dict)
    results: list[SavedResult] = field(default_factory=list)
    history: tuple[ViewedAnswer, ...] = ()


def write_case(saved: SavedCase) -> bytes:
    """Serialize a case, with the names and quotations of removed files redacted.

    Parameters
    ----------
    saved : SavedCase
        The case and the state to store with it.

    Returns
    -------
    bytes
        The content of a case file. Nothing is written to disk.

    Examples
    --------
    >>> from nonstd.case.case import Case
    >>> write_case(SavedCase(Case(notes="Found on the gate.")))[:2]
    b'PK'
    """
    blobs: dict[str, bytes] = {}

    def add_blob(data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        blobs[digest] = data
        return digest

    case = replace(saved.case, report=saved.case.report.without_removed_content(saved.case))
    case, choices, history = redact_removed_files(case, saved.choices, saved.history)
    record = msgspec.to_builtins(
        replace(case, known=(), questioned=(), reference=(), id_registry=None),
        enc_hook=encode_array_or_table,
    )
    for role in ROLES:
        record[role] = [
            msgspec.to_builtins(replace(source, data=b"")) | {"data": add_blob(source.data)}
            for source in case.get_sources(role)
        ]
    record[_ID_REGISTRY_KEY] = record.pop("id_registry")
    if case.id_registry:
        parquet = io.BytesIO()
        pq.write_table(case.id_registry.to_table(), parquet)
        record[_ID_REGISTRY_KEY] = add_blob(parquet.getvalue())
    manifest = msgspec.json.encode(
        {
            "format_version": FORMAT_VERSION,
            "written_by": _format_software_version(),
            "case": record,
            "choices": choices,
            "results": [
                {"kind": result.name, "key": result.key, "data": add_blob(result.data)}
                for result in saved.results
            ],
            "history": history,
        },
        enc_hook=encode_array_or_table,
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_MANIFEST_ENTRY, manifest)
        archive.writestr(_MANIFEST_HASH_ENTRY, hashlib.sha256(manifest).hexdigest())
        for digest, data in blobs.items():
            archive.writestr(f"files/{digest}", data)
    return buffer.getvalue()


def read_case(data: bytes, name: str = "The file") -> SavedCase:
    """Parse a case file of this or an earlier format, and verify every hash.

    Parameters
    ----------
    data : bytes
        The content of the file.
    name : str
        The file's name, for error messages.

    Returns
    -------
    SavedCase
        This version's results remain encoded; those of other versions are in `case.earlier`.

    Raises
    ------
    InputError
        If the file is damaged or modified, or has a newer format.

    Examples
    --------
    >>> from nonstd.case.case import Case
    >>> read_case(write_case(SavedCase(Case(notes="Found on the gate.")))).case.notes
    'Found on the gate.'
    """
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _read_archive(archive, name)
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        KeyError,
        TypeError,
        ValueError,
        RuntimeError,
        pa.ArrowException,
    ) as error:
        raise InputError(
            f"{name} is damaged, or is not a case saved by nonstd. Open another copy of it."
        ) from error


def is_case_file(path: str | os.PathLike[str]) -> bool:
    """Detect a case file by its zip entries or, if it cannot be opened, by its suffix."""
    path = Path(path)
    if not path.is_file():
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return _MANIFEST_HASH_ENTRY in archive.namelist()
    except OSError, zipfile.BadZipFile:
        return path.suffix.lower() == CASE_FILE_SUFFIX


def _read_archive(archive: zipfile.ZipFile, name: str) -> SavedCase:
    if sum(entry.file_size for entry in archive.infolist()) > _MAX_UNCOMPRESSED_BYTES:
        raise InputError(f"{name} decompresses to more than 3 GB, the limit for a case file.")

    def read_entry(entry: str, digest: str, description: str) -> bytes:
        data = archive.read(entry)
        if hashlib.sha256(data).hexdigest() != digest:
            raise InputError(
                f"{name} was changed or damaged after it was saved: {description} no longer "
                "matches its SHA-256. Open another copy of it."
            )
        return data

    def read_blob(digest: str, description: str) -> bytes:
        return read_entry(f"files/{digest}", digest, description)

    # Check the version before the hash, because a newer format may store hashes differently.
    format_version = msgspec.json.decode(archive.read(_MANIFEST_ENTRY))["format_version"]
    if format_version > FORMAT_VERSION:
        raise InputError(
            f"{name} was saved by a newer nonstd (format {format_version}; this one reads up to "
            f"{FORMAT_VERSION}). Upgrade nonstd to open it."
        )
    digest = archive.read(_MANIFEST_HASH_ENTRY).decode()
    manifest = msgspec.json.decode(read_entry(_MANIFEST_ENTRY, digest, "its record of the case"))
    for role in ROLES:
        for source in manifest["case"][role]:
            source["data"] = read_blob(source["data"], source["name"])
    if format_version == 1:
        case, results = migrate_case(manifest, read_blob), []
    else:
        case, results = _decode_case(manifest, read_blob)
    choices = dict(manifest["choices"])
    if format_version < 3:
        choices, history = extract_history(choices)
    else:
        history = msgspec.convert(manifest["history"], tuple[ViewedAnswer, ...])
    return SavedCase(case, choices, results, history)


def _decode_case(manifest: dict[str, Any], read_blob: BlobReader) -> tuple[Case, list[SavedResult]]:
    """Decode the case and this version's results from a manifest of format 2 or 3."""
    written_by, id_registry = manifest["written_by"], TextIdRegistry()
    if digest := manifest["case"].pop(_ID_REGISTRY_KEY):
        table = pq.read_table(io.BytesIO(read_blob(digest, "its record of the texts")))
        id_registry = TextIdRegistry.from_table(table, written_by)
    case = msgspec.convert(manifest["case"], Case)
    results, earlier = [], list(case.earlier)
    for entry in manifest["results"]:
        data = read_blob(entry["data"], "a result")
        # Another version's methods may give different answers, so its results are not reused.
        if written_by == _format_software_version():
            results.append(SavedResult(entry["kind"], entry["key"], data))
        else:
            earlier += EarlierResult.from_encoded(data, entry["kind"], written_by)
    return replace(case, earlier=tuple(earlier), id_registry=id_registry), results


def _format_software_version() -> str:
    return f"nonstd {nonstd.__version__}"
