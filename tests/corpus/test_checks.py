import random

import pytest

from nonstd.corpus.checks import CorpusCheck, check_corpus, check_questioned_text
from nonstd.corpus.duplicates import CopyRelation, find_copies
from nonstd.corpus.edits import Edits
from nonstd.corpus.leakage import find_author_names_in_texts


def generate_text(seed, word_count=30):
    rng = random.Random(seed)
    return " ".join(f"w{rng.randrange(500)}" for _ in range(word_count))


ANN, BOB = ([generate_text(repr((name, index))) for index in range(10)] for name in "ab")


def test_clean_corpus_has_no_findings(build_corpus):
    assert check_corpus(build_corpus(Ann=ANN, Bob=[*BOB, "ok", "!!"])) == []


def test_duplicates_are_reported_within_and_between_authors(build_corpus):
    findings = check_corpus(build_corpus(Ann=[*ANN, ANN[0] + " again"], Bob=[*BOB, ANN[1].upper()]))
    assert [(finding.check, finding.text_ids) for finding in findings] == [
        (CorpusCheck.SHARED_DUPLICATES, ("Ann-2", "Bob-11")),
        (CorpusCheck.AUTHOR_DUPLICATES, ("Ann-1", "Ann-11")),
    ]


@pytest.mark.parametrize(
    ("text", "relation"),
    [
        (ANN[3].upper(), CopyRelation.IDENTICAL),
        (f"new {ANN[3]}", CopyRelation.NEAR_DUPLICATE),
        (" ".join(ANN[3].split()[5:17]), CopyRelation.EXCERPT),
        (f"{generate_text(1, 80)} {ANN[3]}", CopyRelation.SUPERSET),
    ],
    ids=[relation.name for relation in CopyRelation],
)
def test_questioned_copy_of_known_text_is_reported(build_corpus, text, relation):
    corpus = build_corpus(Ann=ANN, Bob=BOB)
    (finding,) = check_questioned_text(corpus, text)
    assert finding.check == CorpusCheck.COPY
    assert (finding.text_ids, finding.authors) == (("Ann-4",), ("Ann",))
    assert find_copies(corpus.texts, [text]) == [{3: relation}]


@pytest.mark.parametrize(
    ("template", "passage"),
    [
        ("{}\n\n{}", "Sent from my phone!"),
        ("{1} {0}", "[This message is private and meant for its reader alone.]"),
    ],
)
def test_boilerplate_is_reported_and_removable(build_corpus, template, passage):
    texts = [template.format(text, passage) for text in ANN[:4]] + ANN[4:]
    corpus = build_corpus(Ann=texts, Bob=BOB)
    (finding,) = check_corpus(corpus)
    assert finding.check == CorpusCheck.BOILERPLATE
    assert (finding.passage, len(finding.text_ids)) == (passage, 4)
    assert check_questioned_text(corpus, f"{generate_text(7)} {passage.lower()}") == [finding]
    assert check_questioned_text(corpus, "hello") == []
    assert list(Edits().with_removed_passage(finding.passage).apply(corpus).texts) == ANN + BOB


def test_boilerplate_excludes_frequent_preceding_word(build_corpus):
    footer = "Sent from my pocket telephone, so forgive the brevity"
    texts = [f"{generate_text(index)} last{index % 6}.\n{footer}" for index in range(20)]
    findings = check_corpus(build_corpus(Ann=texts, Bob=BOB))
    assert [finding.passage for finding in findings] == [footer]


def test_author_name_is_reported_only_if_other_authors_do_not_use_it(build_corpus):
    texts = {
        "will.lee@example.org": [f"i will {text} Lee" for text in ANN],
        "Bob": [f"will {text}" for text in BOB],
    }
    (finding,) = check_corpus(build_corpus(**texts))
    assert (finding.check, finding.passage) == (CorpusCheck.AUTHOR_NAME, "Lee")


def test_ambiguous_author_name_is_matched_only_as_name(build_corpus):
    corpus = build_corpus(
        will=["i will go. cheers will", "it will rain", "ok\n- will"],
        bob=["we will see", "you will"],
    )
    ((author, name, rows),) = find_author_names_in_texts(corpus)
    assert (author, name, list(rows)) == ("will", "Will", [0, 2])


def test_author_name_variants_are_reported(build_corpus):
    names = ["Ann Lee", "ann_lee", "007", "7", "1.2", "12"]
    (finding,) = check_corpus(build_corpus(**{name: [generate_text(name)] for name in names}))
    assert (finding.check, finding.authors) == (CorpusCheck.NAME_VARIANTS, ("Ann Lee", "ann_lee"))
