"""Locate, validate and load the model directory that `nonstd train` writes."""

import hashlib
import json
import logging
import os
import zipfile
import zlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from nonstd.errors import InputError, escape_control_characters

MODEL_DIRECTORY_VARIABLE = "NONSTD_MODEL"
# Names the directory that training is still writing, which has no valid manifest yet.
STAGING_VARIABLE = "NONSTD_MODEL_STAGING"
SHIPPED_DIRECTORY = Path(__file__).parents[1] / "data" / "fitted"

# In training order. A step writes `<step>.json`, which `load_parameters(step)` reads.
STEPS = ("style", "score", "fusion", "naming", "kinds", "variants", "changes", "groups", "links")
# These are fitted on the embedding's scores, so a new embedding makes them stale.
CALIBRATION_STEPS = ("score", "fusion", "naming", "changes", "groups", "links")
EMBEDDING_FILE, MANIFEST_FILE = "style.npz", "manifest.json"
MODEL_FILES = (EMBEDDING_FILE, *(f"{step}.json" for step in STEPS))

_logger = logging.getLogger("nonstd")


def get_model_directory() -> Path:
    """Return the directory that NONSTD_MODEL names, or else the shipped one.

    Raises InputError if a user's directory is incomplete or damaged.
    """
    requested = os.environ.get(MODEL_DIRECTORY_VARIABLE)
    if requested and requested != os.environ.get(STAGING_VARIABLE):
        get_model_warning()
    return Path(requested or SHIPPED_DIRECTORY)


@cache
def load_parameters(step: str) -> dict[str, Any]:
    """Load the parameters that a training step wrote. The result is cached: do not mutate it."""
    return json.loads((get_model_directory() / f"{step}.json").read_text("utf-8"))


def get_model_warning() -> str | None:
    """Validate NONSTD_MODEL, and return a warning if any of its calibrators must be refitted."""
    requested = os.environ.get(MODEL_DIRECTORY_VARIABLE)
    return _validate_once(requested) if requested else None


def clear_model_cache() -> None:
    load_parameters.cache_clear()
    _validate_once.cache_clear()


def validate_model(directory: Path) -> list[str]:
    """Check a model directory's files, and return the steps fitted for another embedding.

    Raises InputError if a file is missing or damaged. Version 0.2.0 wrote no manifest, so the
    files of such a directory are parsed instead.
    """
    try:
        if not directory.is_dir():
            raise ValueError("it is not a directory")
        if missing := [name for name in MODEL_FILES if not (directory / name).is_file()]:
            raise ValueError(f"{missing[0]} is missing")
        if (directory / MANIFEST_FILE).exists():
            return _validate_manifest(directory)
        return _validate_without_manifest(directory)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The model in {directory} cannot be used: {error}. Restore it, rebuild it with "
            f"`nonstd train`, or unset {MODEL_DIRECTORY_VARIABLE} to use the shipped model."
        ) from error


def write_manifest(directory: Path, stale_steps: Iterable[str] | None) -> None:
    """Record each file's SHA-256. With `stale_steps` None, mark the directory as incomplete."""
    manifest: dict[str, Any] = {"complete": stale_steps is not None}
    if stale_steps is not None:
        manifest |= {"sha256": _hash_files(directory), "stale_steps": list(stale_steps)}
    text = json.dumps(manifest, indent=1) + "\n"
    (directory / MANIFEST_FILE).write_text(text, "utf-8", newline="\n")


@cache
def _validate_once(directory: str) -> str | None:
    if not (stale_steps := validate_model(Path(directory))):
        return None
    options = " ".join(f"--only {step}" for step in stale_steps)
    message = (
        f"The model in {directory} has thresholds that were fitted for another embedding "
        f"({', '.join(stale_steps)}), so their error rates are unknown. Refit them with: "
        f"nonstd train POPULATION --out {directory} {options}"
    )
    _logger.warning("%s", escape_control_characters(message))
    return message


def _validate_manifest(directory: Path) -> list[str]:
    manifest = _read_json_object(directory / MANIFEST_FILE)
    if manifest.get("complete") is False:
        raise ValueError("its training did not finish")
    expected, stale_steps = manifest.get("sha256"), manifest.get("stale_steps")
    if not (isinstance(expected, dict) and isinstance(stale_steps, list)):
        raise ValueError(f"{MANIFEST_FILE} is damaged")
    for name, digest in _hash_files(directory).items():
        if expected.get(name) != digest:
            raise ValueError(f"{name} does not match its SHA-256 in {MANIFEST_FILE}")
    return [step for step in STEPS if step in stale_steps]


def _validate_without_manifest(directory: Path) -> list[str]:
    for step in STEPS:
        name = f"{step}.json"
        keys = _read_json_object(directory / name).keys()
        # The keys of variants.json depend on the population.
        if step != "variants" and keys != _read_json_object(SHIPPED_DIRECTORY / name).keys():
            raise ValueError(f"{name} is damaged")
    try:
        with (
            zipfile.ZipFile(directory / EMBEDDING_FILE) as archive,
            zipfile.ZipFile(SHIPPED_DIRECTORY / EMBEDDING_FILE) as shipped_archive,
        ):
            if archive.namelist() != shipped_archive.namelist() or archive.testzip():
                raise zipfile.BadZipFile
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{EMBEDDING_FILE} is damaged") from error
    # Training began from a copy of the shipped files, so an unchanged one was never refitted.
    digests, shipped_digests = _hash_files(directory), _hash_files(SHIPPED_DIRECTORY)
    if digests[EMBEDDING_FILE] == shipped_digests[EMBEDDING_FILE]:
        return []
    return [
        step
        for step in CALIBRATION_STEPS
        if digests[f"{step}.json"] == shipped_digests[f"{step}.json"]
    ]


def _read_json_object(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(path.read_bytes())
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise ValueError(f"{path.name} is damaged")
    return value


def _hash_files(directory: Path) -> dict[str, str]:
    return {
        name: hashlib.sha256((directory / name).read_bytes()).hexdigest() for name in MODEL_FILES
    }
