"""Expand zip archives and compressed files into their members, within the size limits."""

import bz2
import gzip
import io
import lzma
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any
lazy from compression import zstd

from nonstd.reading.directory_layouts import is_hidden_path, strip_wrapper_directories
from nonstd.reading.limits import MAX_NESTING, MB, LimitError, Limits
from nonstd.reading.sources import InputFile

# These formats are zip archives internally, and count toward `Limits.unpacked_size`.
_OFFICE_SUFFIXES = {".docx", ".xlsx", ".xlsm"}


def _open_zstandard(stream: IO[bytes]) -> zstd.ZstdFile:
    # The Reddit dumps are compressed with the format's maximum window size.
    return zstd.open(stream, options={zstd.DecompressionParameter.window_log_max: 31})


DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstandard,
}


class _DecompressingReader(io.BufferedReader):
    """A decompressed stream that also closes the underlying one, which the libraries do not."""

    def __init__(self, file: InputFile) -> None:
        self._compressed_stream = file.open_stream()
        super().__init__(DECOMPRESSORS[file.suffix](self._compressed_stream))

    def close(self) -> None:
        super().close()
        self._compressed_stream.close()


def normalize_path(name: str) -> PurePosixPath:
    """Return `name` as a valid NFC path with forward slashes and no ".." components."""
    # macOS decomposes accents, Windows archives may use backslashes, and a file name on disk
    # need not be valid Unicode.
    name = unicodedata.normalize("NFC", name.encode(errors="replace").decode()).replace("\\", "/")
    return PurePosixPath(*(part for part in name.split("/") if part != ".."))


@dataclass
class ArchiveExpander:
    """Expands the files of one reading, and checks their running totals against `limits`.

    Zip members are counted by their declared sizes, which `zipfile` never reads beyond.
    """

    limits: Limits
    file_count: int = 0
    unpacked_size: int = 0

    def expand_file(self, file: InputFile, depth: int = 0) -> Iterator[InputFile]:
        """Yield the members of `file` recursively, or `file` itself if it is not an archive."""
        self.file_count += 1
        self.limits.check_totals(file.name, files=self.file_count)
        if is_hidden_path(file.path):
            yield replace(file, error=None, exclusion_reason="It is a hidden or system file.")
        elif file.suffix == ".nonstd":
            message = "It is a saved case, not a file of texts. Open it on the Report page."
            yield replace(file, error=message)
        elif file.suffix in DECOMPRESSORS and not file.error:
            yield self._decompress_file(file)
        elif file.error or not file.size or file.suffix not in _OFFICE_SUFFIXES | {".zip"}:
            yield file
        elif file.suffix == ".zip" and depth == MAX_NESTING:
            message = f"Zips are opened {MAX_NESTING} deep at most. Unpack the outer ones first."
            yield replace(file, error=message)
        else:
            yield from self._expand_zip(file, depth)

    def _decompress_file(self, file: InputFile) -> InputFile:
        """A compressed stream declares no size, so it is decompressed once to measure it."""
        open_stream = partial(_DecompressingReader, file)
        member = replace(file, path=file.path.with_suffix(""), open_stream=open_stream)
        size = 0
        try:
            with member.open_stream() as stream:
                while block := stream.read(MB):
                    size += len(block)
                    self.limits.check_totals(file.name, unpacked_size=self.unpacked_size + size)
        except LimitError:
            raise
        except Exception:  # every library raises its own exception types for corrupt data
            return replace(file, error="It is damaged or misnamed. Pack or download it again.")
        self.unpacked_size += size
        return replace(member, size=size)

    def _expand_zip(self, file: InputFile, depth: int) -> Iterator[InputFile]:
        try:
            archive = zipfile.ZipFile(
                io.BytesIO(file.read_bytes()) if depth else _get_path_or_stream(file)
            )
        except Exception:  # corrupt data raises errors of zipfile, zlib, struct or the system
            message = "It is damaged, locked by a password or misnamed. Save or pack it again."
            yield replace(file, error=message)
            return
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        self.unpacked_size += sum(entry.file_size for entry in entries)
        self.limits.check_totals(file.name, unpacked_size=self.unpacked_size)
        if file.suffix in _OFFICE_SUFFIXES:
            yield file
            return
        if not entries:
            yield replace(file, error="The zip is empty.")
        self.file_count -= 1
        self.limits.check_totals(file.name, files=self.file_count + len(entries))
        entries.sort(key=lambda entry: normalize_path(entry.filename).parts)
        paths = strip_wrapper_directories(
            (normalize_path(entry.filename) for entry in entries), keep_author=False
        )
        for entry, path in zip(entries, paths, strict=True):
            member = replace(
                file,
                name=f"{file.name}/{normalize_path(entry.filename)}",
                path=file.path.parent / path,
                size=entry.file_size,
                open_stream=partial(archive.open, entry),
                error=_find_entry_error(entry),
            )
            yield from self.expand_file(member, depth + 1)


def _get_path_or_stream(file: InputFile) -> IO[bytes] | str:
    """Return the path of a file on disk, so that `zipfile` owns the handle and closes it."""
    stream = file.open_stream()
    if isinstance(stream, io.BufferedReader):
        stream.close()
        return stream.name
    return stream


def _find_entry_error(entry: zipfile.ZipInfo) -> str | None:
    if entry.flag_bits & 1:
        return "It is locked by a password. Unpack the zip and load its files."
    # Other methods decompress a whole block at once, without a bound on its size.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "It is packed by an unusual method. Unpack the zip and load its files."
    return None
