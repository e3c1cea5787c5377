"""Decode bytes with `bs4.UnicodeDammit`, given the declared label and the user's encoding."""

import logging
import re
from typing import NamedTuple

lazy from bs4 import UnicodeDammit

# Tried after UTF-8. Latin-1 accepts the five bytes that Windows-1252 leaves undefined, so decoding
# always succeeds, but a result in either encoding is only a guess.
FALLBACK_ENCODINGS = ("cp1252", "latin-1")
# Content with these labels is often UTF-8, and "Latin-1" nearly always means Windows-1252.
_IGNORED_LABELS = {"us-ascii", "iso-8859-1", "iso8859-1", "latin1", "windows-1252"}
_BINARY_SIGNATURES = ("%PDF-", "PK\x03\x04", "{\\rtf", "‰PNG", "\x89PNG", "ÿØÿ")
# Excludes whitespace, terminal escapes and IRC formatting codes, which occur in real text.
_CONTROL_CHARACTER = re.compile("[\x01\x04-\x08\x0e\x10-\x15\x17-\x1a\x1c\x1e]")
_BINARY_SAMPLE_LENGTH = 8192

# UnicodeDammit warns of replaced characters when its input is empty.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


class DecodedText(NamedTuple):
    text: str  # with line endings normalized to "\n"
    encoding: str  # name of a Python codec; it consumes the byte-order mark, if there is one


def decode_bytes(
    data: bytes,
    declared_encoding: str | None = None,
    user_encoding: str | None = None,
    errors: str = "strict",
) -> DecodedText:
    """Decode by the byte-order mark, else `declared_encoding`, else UTF-8, else a fallback.

    `user_encoding` replaces the label and the fallback. It does not apply to data that is Unicode
    text, so one value can be set for a whole directory. `errors` is its codec error handler: by
    default, data that is invalid in `user_encoding` raises `UnicodeError`.

    >>> decode_bytes("it’s".encode("cp1252"))
    DecodedText(text='it’s', encoding='cp1252')
    """
    encodings = ["utf-8", *FALLBACK_ENCODINGS]
    if declared_encoding and not user_encoding and declared_encoding not in _IGNORED_LABELS:
        encodings.insert(0, declared_encoding)
    result = UnicodeDammit(data, user_encodings=encodings)
    text, encoding = result.unicode_markup or "", result.original_encoding or "utf-8"
    # UTF-16 without a byte-order mark can be valid UTF-8, but then it is not text.
    if user_encoding and (encoding in FALLBACK_ENCODINGS or ("\0" in text and is_binary(text))):
        text, encoding = data.decode(user_encoding, errors), user_encoding
    else:
        encoding = "utf-8-sig" if encoding == "utf-8" else re.sub("[lb]e$", "", encoding)
    return DecodedText(text.replace("\r\n", "\n").replace("\r", "\n"), encoding)


def decode_text(data: bytes, declared_encoding: str | None = None) -> str:
    """Return only the text of `decode_bytes`."""
    return decode_bytes(data, declared_encoding).text


def is_binary(text: str) -> bool:
    """Return whether decoded `text` starts like binary data. A few NULs are tolerated."""
    sample = text.rstrip("\0")[:_BINARY_SAMPLE_LENGTH]
    return (
        sample.startswith(_BINARY_SIGNATURES)
        or len(_CONTROL_CHARACTER.findall(sample)) > len(sample) / 50
        or sample.count("\0") > len(sample) / 4
    )
