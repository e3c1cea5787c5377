import io
import zipfile
from typing import NamedTuple

import pytest

from nonstd import Corpus
from nonstd.corpus.loading import read_sources
from nonstd.reading.sources import Source
from nonstd.reading.summary import FileReport


class FileResult(NamedTuple):
    pairs: list[tuple[str | None, str]]  # (author, text)
    report: FileReport
    corpus: Corpus


@pytest.fixture
def load_file():
    """A function that reads one file from memory."""

    def load(name, data, **options):
        data = data.encode() if isinstance(data, str) else data
        result = read_sources([Source(name, data, **options)])
        pairs = list(zip(result.corpus.authors, result.corpus.texts, strict=True))
        return FileResult(pairs, result.summary.files[0], result.corpus)

    return load


@pytest.fixture
def build_zip():
    """A function that converts a mapping of member names to contents into zip data."""

    def build_archive(files):
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return data.getvalue()

    return build_archive


@pytest.fixture
def get_note():
    """A function that returns the message of a report's only note of a given type."""

    def get_message(report, note_type):
        (message,) = (message for message, value in report.notes.items() if value is note_type)
        return message

    return get_message
