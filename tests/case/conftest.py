from dataclasses import replace
from pathlib import Path

import pytest

from nonstd.case.case import Case
from nonstd.case.file import read_case
from nonstd.case.material import Material
from nonstd.reading.sources import Source


@pytest.fixture
def posts():
    """Material with the texts posts:1 to posts:4, by A, B, C and C."""
    data = b"author,text\nA,one\nB,two\nC,three\nC,Will you ask Will?\n"
    return Material.of(Case(known=(Source("posts.csv", data),)))


@pytest.fixture
def with_edits():
    def apply_edits(material, edits):
        return Material.of(replace(material.case, edits=edits), material)

    return apply_edits


@pytest.fixture(scope="session")
def read_kept_case():
    def read_file(stem):
        return read_case((Path(__file__).parent / f"{stem}.nonstd").read_bytes())

    return read_file
