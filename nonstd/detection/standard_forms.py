"""Context-free lexical normalization: the standard form of a non-standard spelling."""

from nonstd.detection import respelling
from nonstd.detection.categories import REASONS, Reason
from nonstd.detection.form_classifier import classify_forms
from nonstd.detection.lexicon import load_chat_spellings, load_regularized_verbs
from nonstd.detection.rules import load_chat_rules
from nonstd.detection.spelling import MAX_WORD_LENGTH, suggest_correction
from nonstd.detection.tokenizer import fold_spelling, truncate_runs

_NORMALIZERS = {
    Reason.LENGTHENED: respelling.undo_lengthening,
    Reason.DROPPED_G: respelling.restore_final_g,
    Reason.RESPELT: respelling.undo_phonetic_spelling,
    Reason.DIGITS: respelling.replace_digits,
    Reason.REGULARISED: lambda form: load_regularized_verbs()[form],
    Reason.JOINED: respelling.split_joined_words,
}


def find_standard_form(spelling: str) -> str | None:
    """Normalize one spelling, using spelling correction (a few ms) if no list or rule applies.

    Returns None for laughter, emoticons and forms that are far from every standard word.

    >>> [find_standard_form(word) for word in ("plzzz", "univercity", "haha")]
    ['please', 'university', None]
    """
    return _normalize_spellings([spelling], use_correction=True)[0]


def look_up_standard_forms(spellings: list[str]) -> list[str | None]:
    """Normalize spellings by the lists and rules only. One call for many is much faster."""
    return _normalize_spellings(spellings, use_correction=False)


def _normalize_spellings(spellings: list[str], use_correction: bool) -> list[str | None]:
    forms = [truncate_runs(fold_spelling(spelling)) for spelling in spellings]
    # `classify_forms` accepts only words, so punctuation is replaced by a standard word.
    reasons, _ = classify_forms([form if form[:1].isalnum() else "a" for form in forms])
    return [
        _normalize_form(form, REASONS[reason], use_correction)
        for form, reason in zip(forms, reasons.tolist(), strict=True)
    ]


def _normalize_form(form: str, reason: Reason, use_correction: bool) -> str | None:
    chat_spellings, chat_rules = load_chat_spellings(), load_chat_rules()
    if form in chat_spellings or form in chat_rules:
        return _get_listed_form(form)
    if len(form) > 1 and not form.strip("!?,;"):
        return "?" if "?" in form else form[0]
    if len(form) > 2 * MAX_WORD_LENGTH:
        return None
    if "-" in form and reason in (Reason.LENGTHENED, Reason.MISSPELLING):
        parts = form.split("-")
        pairs = zip(parts, look_up_standard_forms(parts), strict=True)
        return "-".join(part if part in chat_rules else word or part for part, word in pairs)
    if reason in _NORMALIZERS and (word := _NORMALIZERS[reason](form)):
        # The result may be a chat spelling itself: `plzzz` -> `plz` -> `please`; `hmmmm` -> `hmm`.
        is_chat = word in chat_spellings or (len(word) == 1 and word in chat_rules)
        return (_get_listed_form(word) if is_chat else None) or word
    if use_correction and reason in (Reason.TYPO, Reason.UNKNOWN, Reason.LENGTHENED):
        return suggest_correction(form)
    return None


def _get_listed_form(form: str) -> str | None:
    if form in load_chat_spellings():
        return load_chat_spellings()[form].standard_form
    return load_chat_rules()[form].get_standard_form(form)
