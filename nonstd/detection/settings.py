"""Detector settings: the word list, the enabled categories and the analyst's rulings.

A *ruling* overrides the detector for a word or a token. Case files store the field names of
`Settings` and `UseRuling`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from nonstd.detection.categories import Category
from nonstd.detection.tokenizer import fold_spelling, truncate_runs
from nonstd.errors import InputError

WordList = Literal["default", "published"]
Ruling = Literal["standard", "non-standard"]


@dataclass(frozen=True, order=True)
class UseRuling:
    """A ruling on the single token at the character `offset` of the text `text_id`.

    `context` is the token with its neighbors, from `TokenExplanation.context`. If `is_unique`, no
    other token in the case has that context, so the context alone identifies the token, even in a
    text that was split, joined or passed without its id.
    """

    text_id: str
    offset: int
    context: str
    ruling: Ruling
    is_unique: bool = False


@dataclass(frozen=True, init=False)
class Settings:
    """Immutable, hashable detector settings. Equal settings give equal marks.

    Parameters
    ----------
    word_list : {"default", "published"}
        "published" uses a broad dictionary and only the rules of Guo and Qi (2016).
    own_words : iterable of str, optional
        Replaces the built-in word list. These words are never marked.
    categories : iterable of Category or str
        The categories to mark; all by default.
    rulings : mapping of str to {"standard", "non-standard"}
        Overrides that ignore case and the length of letter runs, and take precedence over the
        parameters above. A key such as "they left [there] coats" covers the bracketed word wherever
        it has those neighbors.
    use_rulings : iterable of UseRuling
        Overrides for single tokens of a corpus, which take precedence over `rulings`.

    Examples
    --------
    >>> import nonstd
    >>> settings = nonstd.Settings(rulings={"lol": "standard"})
    >>> [mark.text for mark in nonstd.scan("LOL ur late", settings).marks]
    ['ur']
    """

    word_list: WordList
    own_words: frozenset[str] | None
    categories: frozenset[Category]
    rulings: tuple[tuple[str, Ruling], ...]
    use_rulings: tuple[UseRuling, ...] = field(default=(), metadata={"omit_default": True})

    def __init__(
        self,
        word_list: WordList = "default",
        own_words: Iterable[str] | None = None,
        categories: Iterable[Category | str] = tuple(Category),
        rulings: Mapping[str, Ruling] | Iterable[tuple[str, Ruling]] = (),
        use_rulings: Iterable[UseRuling] = (),
    ) -> None:
        _validate_choice(word_list, get_args(WordList), "word list")
        for name, value in (("own_words", own_words), ("categories", categories)):
            if isinstance(value, str):
                raise InputError(f"{name} is one string, not a collection. Put it in a list.")
        categories = list(categories)
        for category in categories:
            _validate_choice(category, tuple(Category), "category")
        ruling_by_key = {normalize_ruling_key(key): value for key, value in dict(rulings).items()}
        for ruling in ruling_by_key.values():
            _validate_choice(ruling, get_args(Ruling), "ruling")
        self.__dict__.update(
            word_list=word_list,
            own_words=None if own_words is None else _parse_words("\n".join(own_words)),
            categories=frozenset(map(Category, categories)),
            rulings=tuple(sorted(ruling_by_key.items())),
            use_rulings=tuple(sorted(use_rulings)),
        )

    @property
    def ruling_count(self) -> int:
        """The number of rulings on words and on single tokens."""
        return len(self.rulings) + len(self.use_rulings)

    def get_ruling(self, word: str) -> Ruling | None:
        """Return the entry of `rulings` that covers `word`, if any."""
        return dict(self.rulings).get(normalize_ruling_key(word))

    def with_ruling(self, word: str, ruling: Ruling | None) -> Settings:
        """Return a copy with the ruling on `word` set, or removed if `ruling` is None."""
        key = normalize_ruling_key(word)
        rulings = tuple(pair for pair in self.rulings if pair[0] != key)
        return replace(self, rulings=rulings if ruling is None else (*rulings, (key, ruling)))

    def with_use_ruling(self, use: UseRuling) -> Settings:
        """Return a copy in which `use` replaces any ruling on the same token."""
        return replace(self, use_rulings=(*self.without_use_ruling(use).use_rulings, use))

    def without_use_ruling(self, use: UseRuling) -> Settings:
        """Return a copy with no ruling on the token of `use`."""
        token = use.text_id, use.offset
        rulings = (other for other in self.use_rulings if (other.text_id, other.offset) != token)
        return replace(self, use_rulings=tuple(rulings))

    def without_rulings(self) -> Settings:
        """Return a copy with empty `rulings` and `use_rulings`."""
        return replace(self, rulings=(), use_rulings=())


def normalize_ruling_key(key: str) -> str:
    """Fold a word or a word in context, truncate its runs and collapse white space."""
    return " ".join(truncate_runs(fold_spelling(key)).split())


def read_word_list(data: bytes, name: str) -> frozenset[str]:
    """Parse the UTF-8 file `name`, which has one word per line, into folded words."""
    remedy = "Save the word list as UTF-8 text with one word per line."
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{name} is not UTF-8 text. {remedy}") from error
    if "\0" in text:
        raise InputError(f"{name} is not UTF-8 text. {remedy}")
    if not (words := _parse_words(text)):
        raise InputError(f"{name} contains no words. {remedy}")
    return words


def _parse_words(text: str) -> frozenset[str]:
    return frozenset(fold_spelling(text).split())


def _validate_choice(value: object, choices: tuple[str, ...], name: str) -> None:
    if value not in choices:
        raise InputError(f"There is no {name} {value!r}. Choose from: {', '.join(choices)}.")
