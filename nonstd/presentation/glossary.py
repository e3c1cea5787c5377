"""Definitions of the product's terms, for the report, widget help and docs/glossary.md."""

import re

GLOSSARY = {
    "Candidate": "A person who might have written a questioned text, and whose known texts are "
    "compared with it.",
    "Cllr": "A score for the errors in a set of likelihood ratios, in which a confident mistake "
    "costs most. 0 is perfect; 1 is no better than not looking.",
    "Concordance": "A list of the uses of a word, each with the words around it.",
    "Cosine Delta": "A standard measure of how alike two texts are in their use of the commonest "
    "words.",
    "Fold": "One of the parts into which known texts are split, so that each part can be held out "
    "in turn.",
    "Fusion": "The default method. It compares letters, words, punctuation and non-standard words "
    "in many ways, and weighs each way by how well it tells the known texts apart.",
    "Habit": "Something that a writer does more often or less often than others, such as writing "
    "“u” for “you”.",
    "Held out": "Kept from the method while it learns, so that it can be tested on texts that it "
    "has not seen.",
    "Kind of text": "Chat, mail, essays and so on. One person writes each kind differently.",
    "Known text": "A text whose writer is taken as given.",
    "Likelihood ratio": "How many times as likely the style is if the suspect wrote the text as if "
    "someone else did. It is not the chance that the suspect wrote it.",
    "Log odds": "A scale for how far one answer is ahead of another: 0 is level, and each step of "
    "1 multiplies the odds by about 2.7.",
    "M": "Guo and Qi's measure of how many non-standard words two texts or authors share. It is 0 "
    "when they share none.",
    "Mark": "One use of a non-standard word, as highlighted in a text.",
    "N": "The share of a text's words that are non-standard, from 0 to 1.",
    "Non-standard word": "A spelling, word or run of punctuation that edited English would not "
    "have, such as “lol”, “soooo” or “teh”. Many are dialect or play, and not mistakes.",
    "Pooled": "Examined together as one person's. The examiner supposes this; it is not tested.",
    "Proposition": "One of the two accounts of who wrote a text that a likelihood ratio compares.",
    "Questioned text": "A text whose writer is unknown or disputed.",
    "Reference population": "Other people who write the same kind of text. They show which habits "
    "are common and which are rare.",
    "Rival": "The candidate with whom the first is compared in the evidence.",
    "Ruling": "The examiner's decision that a word counts as standard, or as non-standard.",
    "SHA-256": "A fingerprint of a file, which changes if anything in the file does.",
    "Stand-in stranger": "A candidate who is left out for a trial, to see how often a stranger's "
    "text would be given to somebody else.",
    "Stranger": "A writer who is not among the candidates.",
    "Style model": "A measure of likeness in style that was learned beforehand from thousands of "
    "writers who have nothing to do with the case.",
    "Tippett plot": "A chart of the likelihood ratios in trials where the truth was known. The "
    "further apart its two curves, the better.",
    "Unification": "Guo and Qi's method: it joins each author's known texts and picks the highest "
    "M. The balanced form does not favour authors with few non-standard words.",
    "Validation": "Trying a method on texts whose writers are known, to count its errors.",
    "Validity": "The share of texts for which a method gives any answer.",
    "Variant": "One of several ways to write the same thing, such as “while” and “whilst”.",
}


def format_definitions(*terms: str) -> str:
    """Return one Markdown paragraph per term, for a widget's help text."""
    return "\n\n".join(f"**{term}.** {GLOSSARY[term]}" for term in terms)


def find_glossary_terms(text: str) -> dict[str, str]:
    """Return the entries whose term occurs in `text`. One-letter terms are case-sensitive."""
    lowercase_text = text.lower()

    def contains_term(term: str) -> bool:
        if len(term) == 1:
            return bool(re.search(rf"(?<![\w.'’]){term}(?![\w.])", text))
        return bool(re.search(rf"\b{term.lower().replace(' ', '[ -]')}s?\b", lowercase_text))

    return {term: definition for term, definition in GLOSSARY.items() if contains_term(term)}


def format_glossary_table() -> str:
    """Return the Markdown table of docs/glossary.md."""
    rows = (f"| {term} | {definition} |\n" for term, definition in GLOSSARY.items())
    return "| Term | Meaning |\n|---|---|\n" + "".join(rows)
