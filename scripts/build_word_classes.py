"""Build the word classes in nonstd/data/words from Debian's `wordnet-base` package.

sudo apt-get install wordnet-base && python -m scripts.build_word_classes
"""

import gzip
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from nonstd.detection.lexicon import (
    add_s_suffix,
    add_suffix,
    load_english_frequencies,
    load_irregular_verbs,
)
from nonstd.detection.rules import expand_class
from nonstd.reading.dictionary import load_dictionary
from scripts.build_word_list import OUTPUT_DIRECTORY

WORDNET_DIRECTORY = Path("/usr/share/wordnet")
NOTICE_PATH = Path("/usr/share/doc/wordnet-base/copyright")

POS_BY_SYNSET_TYPE = {"1": "noun", "2": "verb", "3": "adj", "4": "adv", "5": "adj"}
MIN_ZIPF = 2.3
# Fractions of a word's occurrences from which a class is possible ($noun) and dominant ($NOUN).
POSSIBLE_FRACTION, DOMINANT_FRACTION = 0.06, 0.75
# Added per sense, so that senses absent from WordNet's tagged corpus have nonzero counts.
SENSE_PSEUDO_COUNT = 0.4
IRREGULAR_PLURALS = {"people", "men", "women", "children", "feet", "teeth", "mice", "clothes"}
VOWEL_ONSET = re.compile(
    r"(?!eu|ewe|onc?e\b|ones|one-|ouija)[aeio]|u(?!ni|nani|[bfkrstv][aeiou])|h(?:our|onest|ono|eir)"
)
# These words take either "a" or "an", as before an unstressed h, so they get neither class.
AMBIGUOUS_ONSET = re.compile("h(?:istor|otel|erb|orr|ero|abit|yster|omage|ilar)|un[ai]|x")


def count_lemmas() -> dict[tuple[str, str], float]:
    """Read the smoothed count of every (lemma, part of speech) in WordNet's tagged corpus."""
    counts: defaultdict[tuple[str, str], float] = defaultdict(float)
    for pos in set(POS_BY_SYNSET_TYPE.values()):
        for line in (WORDNET_DIRECTORY / f"index.{pos}").read_text().splitlines():
            if not line.startswith(" "):
                lemma, _, sense_count, *_ = line.split()
                counts[lemma, pos] += SENSE_PSEUDO_COUNT * int(sense_count)
    for line in (WORDNET_DIRECTORY / "cntlist.rev").read_text().splitlines():
        sense_key, _, count = line.split()
        lemma, _, sense = sense_key.partition("%")
        counts[lemma, POS_BY_SYNSET_TYPE[sense[0]]] += int(count)
    return counts


def inflect_lemma(lemma: str, pos: str) -> Iterator[tuple[str, str, float]]:
    """Yield (form, space-separated classes, hand-set fraction of the lemma's occurrences)."""
    if pos == "noun":
        is_plural = lemma in IRREGULAR_PLURALS or re.search("[^isu]s$", lemma)
        yield lemma, "plural" if is_plural else "noun", 0.75
        yield add_s_suffix(lemma), "plural", 0.25
    elif pos == "verb":
        yield lemma, "verb", 0.35
        yield add_s_suffix(lemma), "verb_s", 0.08
        yield from ((form, "ing", 0.17) for form in add_suffix(lemma, "ing"))
        past, participle = load_irregular_verbs().get(lemma, (None, None))
        if past and participle and past != participle:
            yield past, "past irregular_past" if past != lemma else "past", 0.25
            classes = "participle irregular_participle" if participle != lemma else "participle"
            yield participle, classes, 0.15
        else:
            for form in [past] if past else add_suffix(lemma, "ed"):
                yield form, "past participle", 0.4
    elif pos == "adj":
        yield lemma, "comparative" if lemma in ("better", "worse") else "adjective", 1
        yield from ((form, "comparative", 0.1) for form in add_suffix(lemma, "er"))
    else:
        yield lemma, "adverb", 1


def assign_classes(word: str, counts: dict[str, float]) -> list[str]:
    """Choose the classes of `word`, from `counts` keyed by space-separated classes."""
    fractions: defaultdict[str, float] = defaultdict(float)
    for names, count in counts.items():
        for name in names.split():
            fractions[name] += count / sum(counts.values())
    # WordNet also lists inflected forms, such as `bigger` and `things`, as lemmas.
    for inflected, base in (("comparative", "adjective"), ("plural", "noun")):
        if fractions[inflected] >= POSSIBLE_FRACTION:
            fractions[inflected] += fractions.pop(base, 0)
    classes = [name for name, fraction in fractions.items() if fraction >= POSSIBLE_FRACTION]
    classes += [
        name.upper()
        for name in classes
        if fractions[name] >= DOMINANT_FRACTION and "irregular" not in name
    ]
    if not AMBIGUOUS_ONSET.match(word):
        classes.append("vowel" if VOWEL_ONSET.match(word) else "consonant")
    return sorted(classes)


def group_words_by_classes() -> dict[str, list[str]]:
    """Map space-separated classes to the common dictionary words that have exactly those."""
    form_counts: defaultdict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for (lemma, pos), count in count_lemmas().items():
        for form, names, fraction in inflect_lemma(lemma, pos) if len(lemma) > 1 else ():
            form_counts[form][names] += count * fraction
    groups = defaultdict(list)
    for word in sorted(load_dictionary("words")):
        if len(word) > 1 and load_english_frequencies().get(word, 0) >= MIN_ZIPF:
            counts = {} if word in expand_class("function_word") else form_counts[word]
            groups[" ".join(assign_classes(word, counts))].append(word)
    return groups


def main() -> None:
    if not WORDNET_DIRECTORY.is_dir():
        raise SystemExit(f"{WORDNET_DIRECTORY} is missing. Install Debian's wordnet-base package.")
    groups = sorted(group_words_by_classes().items())
    data = "\n".join(f"{names}: {' '.join(words)}" for names, words in groups).encode()
    (OUTPUT_DIRECTORY / "wordnet-classes.txt.gz").write_bytes(gzip.compress(data, mtime=0))
    shutil.copyfile(NOTICE_PATH, OUTPUT_DIRECTORY / "WORDNET-NOTICE.txt")


if __name__ == "__main__":
    main()
