"""SCOWL word lists, used to distinguish dictionary words from names and word fragments."""

import gzip
from functools import cache
from importlib.resources import files


@cache
def load_dictionary(name: str = "words") -> frozenset[str]:
    """Load the lowercase word list `name`, as built by scripts/build_word_list.py."""
    compressed = files("nonstd").joinpath("data", "words", f"scowl-{name}.txt.gz").read_bytes()
    return frozenset(gzip.decompress(compressed).decode().split())
