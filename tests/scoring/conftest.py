import pytest

import nonstd
from nonstd.scoring.embedding import embed_texts


@pytest.fixture(scope="session")
def known():
    return nonstd.read("demo")


@pytest.fixture(scope="session")
def embeddings(known):
    return embed_texts(known.texts)


@pytest.fixture(scope="session")
def cohort():
    reference = nonstd.read("demo-reference")
    return embed_texts(reference.texts).pool_rows(reference.author_codes)
