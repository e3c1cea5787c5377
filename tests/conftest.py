import sys

import pandas as pd
import pytest

lazy from nonstd.corpus.corpus import Corpus


@pytest.fixture(autouse=True)
def restored_main_module(monkeypatch):
    """Restore `__main__`: AppTest replaces it with its script, which a spawned worker would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture
def build_corpus():
    """A corpus factory that takes texts by author: build_corpus(ann=["hi"], bob=["yo"])."""

    def create_corpus(**texts_by_author):
        rows = [
            (f"{author}-{number}", author, text)
            for author, texts in texts_by_author.items()
            for number, text in enumerate(texts, start=1)
        ]
        return Corpus(pd.DataFrame(rows, columns=["id", "author", "text"]))

    return create_corpus
