"""The verifier, on synthetic authors whose word distributions are known by construction."""

import pickle

import msgspec
import numpy as np
import pandas as pd
import pytest

import nonstd
from nonstd.corpus.chunking import split_into_chunks
from nonstd.progress import use_progress_listener
from nonstd.tasks.verification import reference as reference_module
from nonstd.tasks.verification import sentences
from nonstd.tasks.verification.results import NoteCode, ReasonCode, VerificationResult
from nonstd.tasks.verification.verifier import verify_suspect

pytestmark = pytest.mark.slow

WORDS = np.array(sorted(set(" ".join(nonstd.read("demo-languages").texts).lower().split())))[::4]
REFERENCE_AUTHORS = range(20)
SUSPECT, IMPOSTOR = 100, 101


def generate_texts(author, text_count=9, word_count=40, start=0):
    """Draw texts from the author's own unigram distribution."""
    probabilities = np.random.default_rng(author).dirichlet(np.full(len(WORDS), 0.7))
    return [
        " ".join(np.random.default_rng([author, index]).choice(WORDS, word_count, p=probabilities))
        for index in range(start, start + text_count)
    ]


def generate_question(author, word_count=40, index=0):
    return generate_texts(author, 1, word_count, start=500 + index)[0]


def generate_reference(authors=REFERENCE_AUTHORS, **options):
    pairs = [
        (text, f"w{author}") for author in authors for text in generate_texts(author, **options)
    ]
    return [text for text, _ in pairs], [name for _, name in pairs]


def create_corpus(texts, authors, **columns):
    table = pd.DataFrame({"id": range(len(texts)), "author": authors, "text": texts} | columns)
    return nonstd.Corpus(table)


def assert_withheld(result, code):
    assert result.log10_lr is None and result.reason and result.reason_code is code


KNOWN = generate_texts(SUSPECT, 6)


@pytest.fixture(scope="module")
def verifier():
    return nonstd.Verifier().fit(*generate_reference())


def test_the_suspects_text_is_supported_and_impostors_texts_are_not(verifier):
    target = verifier.verify(KNOWN, generate_question(SUSPECT), suspect="Ann")
    impostor_ratios = [
        verifier.verify(KNOWN, generate_question(author), suspect="Ann").log10_lr
        for author in range(101, 122)
    ]
    assert target.log10_lr > 0.8 > max(impostor_ratios) and np.median(impostor_ratios) < -0.5
    assert (target.reason, target.reason_code, target.suspect) == (None, None, "Ann")


KNOWN_MISS = pytest.mark.xfail(strict=True, reason="this author's 40 words get a ratio just over 1")


@pytest.mark.parametrize("author", [pytest.param(101, marks=KNOWN_MISS), *range(102, 106)])
def test_an_impostor_gets_a_ratio_under_one(verifier, author):
    assert verifier.verify(KNOWN, generate_question(author)).log10_lr < 0


def test_validation_uses_the_cases_word_counts(verifier):
    small = verifier.verify(KNOWN[:2], generate_question(SUSPECT, 20)).validation
    large = verifier.verify(KNOWN, generate_question(SUSPECT, 80)).validation
    assert small.known_words == pytest.approx(80, rel=0.45)
    assert small.questioned_words == pytest.approx(20, rel=0.3)
    assert large.known_words == pytest.approx(240, rel=0.45)
    assert large.questioned_words == pytest.approx(80, rel=0.3)
    assert large.cllr < small.cllr


def test_the_ratio_is_capped_by_the_number_of_reference_authors(verifier):
    result = verifier.verify(KNOWN, generate_question(SUSPECT, 300))
    assert result.capped and NoteCode.RATIO_CAPPED in result.note_codes
    assert result.log10_lr == result.validation.highest == np.log10(3 * len(REFERENCE_AUTHORS))


def test_long_texts_do_not_score_high_for_their_length():
    # Like real texts, the reference's short ones end at a sentence boundary.
    pairs = [
        (text, author)
        for author in REFERENCE_AUTHORS
        for text in split_into_chunks(generate_texts(author, 1, 360)[0], 40)
    ]
    verifier = nonstd.Verifier().fit(*zip(*pairs, strict=True))
    known = generate_texts(SUSPECT, 2, 1_500)
    target, *impostors = (
        verifier.verify(known, generate_question(author, 1_500)) for author in range(100, 110)
    )
    assert target.log10_lr > 1 and np.median([result.log10_lr for result in impostors]) < 0
    assert target.known_words < 500
    assert target.notes[0] == sentences.describe_truncation(target.known_words, 3_000)


@pytest.mark.parametrize("seed", range(2))
def test_with_shuffled_labels_the_ratio_is_withheld(seed):
    texts, authors = generate_reference()
    verifier = nonstd.Verifier().fit(texts, np.random.default_rng(seed).permutation(authors))
    result = verifier.verify(KNOWN, generate_question(SUSPECT))
    assert_withheld(result, ReasonCode.NO_DISCRIMINATION)
    assert result.validation.cllr > 0.9


@pytest.mark.parametrize(
    ("texts", "authors", "author_count"),
    [
        ([], [], 0),
        (*generate_reference(range(7)), 7),
        (generate_texts(0, 1) * 40, [f"w{row // 2}" for row in range(40)], 1),
    ],
    ids=["empty", "seven authors", "all duplicates"],
)
def test_with_too_few_authors_the_ratio_is_withheld(texts, authors, author_count):
    result = nonstd.Verifier().fit(texts, authors).verify(KNOWN, generate_question(SUSPECT))
    assert_withheld(result, ReasonCode.TOO_FEW_AUTHORS)
    assert result.reason == sentences.describe_too_few_authors(author_count, 8, None)


def test_ten_authors_with_two_texts_each_are_validated():
    verifier = nonstd.Verifier().fit(*generate_reference(range(10), text_count=2, word_count=200))
    result = verifier.verify(generate_texts(SUSPECT, 1, 200), generate_question(SUSPECT, 200))
    assert result.log10_lr > 0 and result.validation.authors == 10


def test_eight_authors_with_one_text_each_give_a_ratio():
    verifier = nonstd.Verifier().fit(*generate_reference(range(8), text_count=1, word_count=200))
    known = generate_texts(SUSPECT, 1, 200)
    target, impostor = (
        verifier.verify(known, generate_question(author, 200)) for author in (SUSPECT, IMPOSTOR)
    )
    assert target.log10_lr > 1 and impostor.log10_lr < 0
    assert target.validation is None and NoteCode.NOT_VALIDATED in target.note_codes


def test_chunks_of_one_text_are_never_compared_with_each_other():
    texts, authors = generate_reference()
    verifier = nonstd.Verifier().fit(texts, authors, groups=authors)
    assert verifier.verify(KNOWN, generate_question(SUSPECT)).validation is None
    table = nonstd.Verifier().fit(texts, authors, np.arange(len(texts)) // 3).reference_.table
    assert set(table.groupby("origin")["fold"].nunique()) == {1}
    assert set(table.groupby("author")["fold"].nunique()) == {3}


def test_adjacent_messages_share_a_fold():
    messages = generate_texts(0, 60, 7)
    table = nonstd.Verifier().fit(messages, ["ann"] * 60).reference_.table
    folds = [sorted(map(messages.index, texts)) for _, texts in table.groupby("fold")["text"]]
    assert folds == [list(range(start, start + 20)) for start in (0, 20, 40)]


@pytest.mark.parametrize(
    "text",
    [KNOWN[2], KNOWN[2].upper(), " ".join(KNOWN[2].split()[5:30]), KNOWN[1] + " " + KNOWN[4]],
    ids=["exact", "other case", "excerpt", "two joined"],
)
def test_a_copy_of_a_known_text_gets_no_ratio(verifier, text):
    assert_withheld(verifier.verify(KNOWN, text), ReasonCode.COPIED)


def test_quoting_the_suspect_does_not_change_an_impostors_ratio(verifier):
    text, quotation = generate_question(IMPOSTOR), " ".join(KNOWN[0].split()[:25])
    result = verifier.verify(KNOWN, f"{text} {quotation}")
    assert result.log10_lr == verifier.verify(KNOWN, text).log10_lr
    assert result.note_codes[0] is NoteCode.COPIES_REMOVED


def test_a_suspect_in_the_reference_is_excluded_from_it(verifier):
    by_texts = verifier.verify(generate_texts(3, 6), generate_question(3))
    by_name = verifier.verify(generate_texts(3, 6, start=50), generate_question(3), suspect="w3")
    assert by_texts.validation.authors == by_name.validation.authors == len(REFERENCE_AUTHORS) - 1
    assert by_texts.note_codes[0] is NoteCode.AUTHORS_EXCLUDED and "w3" in by_texts.notes[0]
    assert by_texts.log10_lr > 0.5 and by_name.log10_lr > 0.5


def test_order_duplicates_spacing_and_quote_style_do_not_affect_the_result(verifier):
    text = generate_question(SUSPECT, 30) + " it's " + generate_question(IMPOSTOR, 50)
    expected = verifier.verify(KNOWN, text)
    assert expected.log10_lr is not None and not expected.capped
    texts, authors = generate_reference()
    reordered = nonstd.Verifier().fit(texts[::-1], authors[::-1])
    retyped = text.replace(" ", " \r\n").replace("'", "’")
    assert reordered.verify(KNOWN[::-1], retyped) == expected
    assert verifier.verify(KNOWN * 3, text).log10_lr == pytest.approx(expected.log10_lr, abs=1e-4)


@pytest.mark.parametrize(
    ("known", "text", "code", "word_count"),
    [
        (KNOWN, "", ReasonCode.QUESTIONED_TOO_SHORT, 0),
        (KNOWN, "see you there", ReasonCode.QUESTIONED_TOO_SHORT, 3),
        ([], generate_question(SUSPECT), ReasonCode.KNOWN_TOO_SHORT, 0),
        (["", " "], generate_question(SUSPECT), ReasonCode.KNOWN_TOO_SHORT, 0),
    ],
    ids=["empty", "short", "no known", "blank known"],
)
def test_short_texts_get_no_ratio(verifier, known, text, code, word_count):
    result = verifier.verify(known, text)
    assert_withheld(result, code)
    assert min(result.known_words, result.questioned_words) == word_count


@pytest.mark.parametrize("text", ["!!! ??? " * 20, "\ud800 12 " * 20], ids=["marks", "surrogates"])
def test_a_text_without_words_is_another_genre(verifier, text):
    assert_withheld(verifier.verify(KNOWN, text), ReasonCode.QUESTIONED_GENRE)


def test_another_language_gets_no_ratio(verifier):
    german = (
        "Ich habe gestern den ganzen Tag im Garten gearbeitet und bin jetzt sehr müde, aber die "
        "Tomaten sind endlich reif und wir können sie am Wochenende mit den Nachbarn essen. Wenn "
        "es nicht regnet, werde ich morgen auch noch die Hecke schneiden und das Gras mähen."
    )
    result = verifier.verify(KNOWN, german)
    assert_withheld(result, ReasonCode.LANGUAGE_MISMATCH)
    assert "German" in result.reason


def test_controls_detect_a_reference_that_lacks_the_cases_shared_vocabulary(verifier):
    def generate_jargon(author, text_count):
        shared = generate_texts(999, text_count, 38, start=1_000 * author)
        return list(map(" ".join, zip(shared, generate_texts(author, text_count, 2), strict=True)))

    known, text = generate_jargon(SUSPECT, 6), generate_jargon(IMPOSTOR, 1)[0]
    unchecked = verifier.verify(known, text)
    assert unchecked.log10_lr > 0 and NoteCode.NO_CONTROLS in unchecked.note_codes
    controls = [generate_jargon(author, 5) for author in (102, 103, 104)]
    assert_withheld(verifier.verify(known, text, controls=controls), ReasonCode.CONTROLS_FAILED)
    controls = [generate_texts(author) for author in (102, 103)]
    passed = verifier.verify(KNOWN, generate_question(SUSPECT), controls=controls)
    assert passed.log10_lr > 0 and NoteCode.NO_CONTROLS not in passed.note_codes


def test_letters_get_no_support_against_a_reference_of_notes(verifier):
    def generate_letter(author, index=0):
        return f"dear\n{generate_question(author, 80, index)} please?\nthanks"

    known = [generate_letter(SUSPECT, index) for index in range(1, 9)]
    impostors = [verifier.verify(known, generate_letter(author)) for author in range(101, 111)]
    assert all((result.log10_lr or 0) <= 0 for result in impostors)
    target = verifier.verify(known, generate_letter(SUSPECT))
    assert_withheld(target, ReasonCode.REFERENCE_GENRE)
    assert "courtesies" in target.reason


def test_a_large_reference_is_sampled(monkeypatch):
    monkeypatch.setattr(reference_module, "MAX_REFERENCE_AUTHORS", 12)
    result = nonstd.Verifier().fit(*generate_reference()).verify(KNOWN, generate_question(SUSPECT))
    assert result.validation.authors == 12


def test_cancellation_leaves_the_verifier_usable(verifier):
    def cancel_trials(activity, completed_count, total):
        if activity.startswith("Testing") and completed_count:
            raise KeyboardInterrupt

    interrupted, text = nonstd.Verifier().fit(*generate_reference()), generate_question(SUSPECT)
    with use_progress_listener(cancel_trials), pytest.raises(KeyboardInterrupt):
        interrupted.verify(KNOWN, text)
    assert interrupted.verify(KNOWN, text) == verifier.verify(KNOWN, text)


def test_invalid_arguments_are_rejected(verifier):
    with pytest.raises(nonstd.InputError, match="Call `fit`"):
        nonstd.Verifier().verify(KNOWN, "text")
    with pytest.raises(nonstd.InputError, match="2 texts but 1 authors"):
        nonstd.Verifier().fit(["a", "b"], ["ann"])
    with pytest.raises(nonstd.InputError, match="in a list"):
        verifier.verify(KNOWN[0], "text")
    with pytest.raises(nonstd.InputError, match="questioned_text"):
        verifier.verify(KNOWN, ["text"])


def test_a_result_survives_serialization(verifier):
    result = verifier.verify(KNOWN, generate_question(SUSPECT))
    assert msgspec.json.decode(msgspec.json.encode(result), type=VerificationResult) == result
    assert pickle.loads(pickle.dumps(result)) == result


def test_the_other_known_authors_can_be_the_reference():
    question = create_corpus([generate_question(4)], [None])
    result = verify_suspect(create_corpus(*generate_reference(range(9))), "w4", question)
    assert result.log10_lr > 0 and result.validation.authors == 8
    assert result.different_proposition == sentences.KNOWN_AUTHORS_PROPOSITION
    assert NoteCode.NO_CONTROLS not in result.note_codes
    assert len(result.notes) == len(result.note_codes)
    result = verify_suspect(create_corpus(*generate_reference(range(8))), "w4", question)
    assert result.reason == sentences.describe_too_few_authors(7, 8, "w4")


@pytest.mark.parametrize(
    ("questioned_genre", "reference_genre", "code"),
    [("mail", "chat", ReasonCode.QUESTIONED_GENRE), ("chat", "mail", ReasonCode.REFERENCE_GENRE)],
)
def test_files_of_different_genres_get_no_ratio(questioned_genre, reference_genre, code):
    result = verify_suspect(
        create_corpus(KNOWN, "ann", kind="chat"),
        "ann",
        create_corpus([generate_question(SUSPECT)], [None], kind=questioned_genre),
        create_corpus(*generate_reference(), kind=reference_genre),
    )
    assert_withheld(result, code)


def test_the_suspects_name_in_both_texts_gets_a_note(verifier):
    known = create_corpus([f"{text} Annabel" for text in KNOWN], "Annabel")
    question = create_corpus([generate_question(IMPOSTOR) + " Annabel"], [None])
    reference = create_corpus(*generate_reference())
    result = verify_suspect(known, "Annabel", question, reference, verifier=verifier)
    assert "Annabel" in result.notes[result.note_codes.index(NoteCode.LEAKED_PASSAGE)]


def test_a_ratio_has_evidence_and_copied_words_are_not_highlighted():
    known, reference = nonstd.read("demo"), nonstd.read("demo-reference")
    quotation = max(known.texts.take(known.authors == "Ron"), key=len)[:80]
    text = f"{quotation} {nonstd.read('demo-questioned').texts[0]}"
    evidence = verify_suspect(known, "Ron", create_corpus([text], [None]), reference).evidence
    strongest = sorted(evidence.shades, key=lambda span: -span.weight)[:10]
    assert {"definately", "alot", "untill"} & {text[span.start : span.end] for span in strongest}
    assert not any(text[span.start : span.end].strip() for span in evidence.shades if span.end < 70)
    cited = {example.text_id for habit in evidence.habits_for for example in habit.leader.examples}
    assert cited and cited <= set(known.ids[known.authors == "Ron"])


def test_a_suspect_without_a_reference_gets_the_variant_table():
    known, question = nonstd.read("demo"), nonstd.read("demo-questioned").take([0])
    result = verify_suspect(known.take(known.authors == "Ron"), "Ron", question)
    assert_withheld(result, ReasonCode.TOO_FEW_AUTHORS)
    [row] = [row for row in result.variants if row.variant == "untill"]
    assert (row.others[0].uses, row.others[0].chances) == (4, 4)


def test_a_formal_letter_gets_no_ratio_against_chat():
    known, reference = nonstd.read("demo"), nonstd.read("demo-reference")
    letter = (
        "Dear Sir or Madam,\n\nFurther to our correspondence of the fourteenth instant, the "
        "Committee has considered the representations submitted on behalf of the applicant, "
        "together with the accompanying documentation, and has determined that the proposed "
        "alterations contravene the regulations governing the construction of permanent "
        "structures within the boundaries of the association. The applicant is accordingly "
        "requested to arrange for the removal of the aforementioned structure before the "
        "commencement of the following quarter, failing which the Committee will be obliged to "
        "consider the termination of the tenancy in accordance with the provisions of the "
        "agreement.\n\nYours faithfully,\nThe Secretary"
    )
    result = verify_suspect(known, "Maya", create_corpus([letter], [None]), reference)
    assert_withheld(result, ReasonCode.QUESTIONED_GENRE)


def test_nonsense_gets_no_ratio_against_a_reference_of_prose():
    known, reference = nonstd.read("demo"), nonstd.read("demo-reference")
    numbers = create_corpus([", ".join(map(str, range(1, 61)))], [None])
    assert_withheld(verify_suspect(known, "Ron", numbers, reference), ReasonCode.NONSENSE)
