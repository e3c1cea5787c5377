"""The English output of the corpus package and of `nonstd.formatting`."""

import pytest

from nonstd.corpus.checks import check_questioned_text
from nonstd.formatting import format_percent

TEXT = " ".join(f"w{number}" for number in range(30))


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (TEXT.upper(), "the same as"),
        (f"new {TEXT}", "nearly the same as"),
        (" ".join(TEXT.split()[5:15]), "a part of"),
        (f"{TEXT.replace('w', 'x')} {TEXT.replace('w', 'y')} {TEXT}", "a longer form of"),
    ],
    ids=["identical", "near duplicate", "excerpt", "superset"],
)
def test_copy_finding_names_relation_text_and_author(build_corpus, text, phrase):
    (finding,) = check_questioned_text(build_corpus(Ann=[TEXT]), text)
    assert finding.sentence.startswith(f'The questioned text is {phrase} the known "Ann-1" by Ann.')


def test_percentages_are_never_0_or_100():
    formatted = [format_percent(fraction) for fraction in (0, 0.01, 0.5, 0.995, 1)]
    assert formatted == ["under 1%", "1%", "50%", "over 99%", "over 99%"]
