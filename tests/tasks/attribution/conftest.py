"""Synthetic authors who share one vocabulary and differ only in known habits."""

import random
import re

import pandas as pd
import pytest

from nonstd.corpus.corpus import Corpus
from nonstd.tasks.attribution.classifier import OpenSetClassifier

_SLOTS = (
    "I think|I hope|you know|maybe|you said|I heard|perhaps|you see|I suppose|it seems",
    "the|that|your|our|this|their|a|my",
    "train|garden|letter|window|kitchen|teacher|river|market|bicycle|dinner|ticket|doctor|road",
    "is really|was very|is so|will be|looks really|was so|seems|is not",
    "late|cold|ready|small|quiet|broken|lovely|busy|dark|empty|warm|heavy|strange",
    "and|because|but|though|so|until",
    "you|people|we|they|the others",
    "are waiting|should leave|can stay|want to see it|have to pay|came back|will call|went home",
    "tonight|tomorrow|today|again|soon|later|now|this week",
)


def _replace_words(text, **words):
    return re.sub(r"\w+", lambda word: words.get(word[0], word[0]), text)


_STYLES = {
    "ann": lambda lines: _replace_words(
        " lol ".join(lines), you="u", your="ur", because="cuz"
    ).lower(),
    "bob": lambda lines: ".  ".join(lines) + ".",
    "cat": lambda lines: _replace_words("!!! ".join(lines), so="sooo", really="realy") + " :)",
    "dan": lambda lines: _replace_words("... ".join(lines), the="teh", until="untill") + "...",
    "eve": lambda lines: _replace_words("; ".join(lines), though="tho", people="ppl") + "?",
    "impostor": lambda lines: " ~ ".join(lines).upper().replace(" AND ", " & ") + " ~~",
    "plain": lambda lines: ". ".join(lines) + ".",
}


def _generate_texts(style, count, seed=0, sentence_range=(2, 5)):
    rng = random.Random(f"{style} {seed}")

    def generate_sentence():
        sentence = " ".join(rng.choice(slot.split("|")) for slot in _SLOTS)
        return sentence[0].upper() + sentence[1:]

    return [
        _STYLES[style]([generate_sentence() for _ in range(rng.randint(*sentence_range))])
        for _ in range(count)
    ]


def _build_corpus(texts_by_author, **columns):
    rows = [
        (f"{author}-{index}", author, text)
        for author, texts in texts_by_author.items()
        for index, text in enumerate(texts)
    ]
    return Corpus(pd.DataFrame(rows, columns=["id", "author", "text"]).assign(**columns))


@pytest.fixture(scope="session")
def text_factory():
    """`text_factory(style, count, seed, sentence_range)`: each seed gives different texts."""
    return _generate_texts


@pytest.fixture(scope="session")
def corpus_factory():
    """`corpus_factory(texts_by_author, **columns)`, with the ids "ann-0", "ann-1" and so on."""
    return _build_corpus


@pytest.fixture(scope="session")
def known():
    authors = ("ann", "bob", "cat", "dan", "eve")
    return _build_corpus({name: _generate_texts(name, 20) for name in authors})


@pytest.fixture(scope="session")
def classifier(known):
    return OpenSetClassifier().fit(known)
