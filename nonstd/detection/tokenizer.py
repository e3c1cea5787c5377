"""Split texts into tokens, as offsets into the unchanged text.

A *type* is a distinct token spelling, and its *form* is the type after `fold_spelling`. A *chunk*
is the text between two spaces. Chunks repeat: 12 million words have half a million distinct ones.
Arrow therefore dictionary-encodes the chunks, the pattern tokenizes every distinct chunk once, and
NumPy expands the result to token order.

This requires that no token contains white space and no branch of the pattern looks past it. Every
quantifier is possessive or bounded, so matching takes linear time on any input.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nonstd.corpus.batch import Batch
from nonstd.detection.arrays import (
    CACHE_BLOCK_SIZE,
    gather_segments,
    lengths_to_bounds,
    map_blocks,
    split_into_blocks,
    take_blockwise,
)

APOSTROPHES = "'’‘ʼ´`\x92"  # \x92 is the Windows-1252 apostrophe decoded as Latin-1
INVISIBLE_CHARACTERS = "\u00ad\u200b\u2060\ufeff"  # soft hyphen and zero-width characters

_FOLDED_CHARACTERS = {
    **dict.fromkeys(APOSTROPHES[1:], "'"),
    **dict.fromkeys(INVISIBLE_CHARACTERS, ""),
    **dict.fromkeys("\u2010\u2011", "-"),
    **{ligature: unicodedata.normalize("NFKC", ligature) for ligature in "ﬀﬁﬂﬃﬄﬅﬆ"},
}
_LONG_RUN = re.compile(r"([^\d\n])\1\1\1+")

_BLOCK_CHARACTERS = 1_000_000
_BLOCK_CHUNKS = 50_000
# Indexed by code point. U+3000 is the last white space, so the last entry covers all higher ones.
_IS_NON_SPACE = np.array([not chr(code).isspace() for code in range(0x3002)])


class LexicalClass(IntEnum):
    """The pattern branch that matches a token. Classes below EMOTICON always count as words."""

    WORD = 0  # may contain digits, apostrophes or hyphens: gr8, don't, T-shirt
    NUMBER = 1
    URL = 2
    EMAIL = 3
    HANDLE = 4  # @name and #tag
    CODE = 5  # paths, file names, identifiers, options and markup
    OTHER_SCRIPT = 6
    EMOTICON = 7  # includes emoji
    PUNCTUATION = 8  # one character or a run


_ACCENTS = r"\u0300-\u036f"  # combining accents, which belong to the preceding letter
_LATIN = r"A-Za-zÀ-ÖØ-öø-\u02af\u1e00-\u1effﬀ-ﬆ"
_LETTER = rf"[{_LATIN}{_ACCENTS}0-9]"
# The vowel signs of Hebrew, Arabic and the scripts of South and South-East Asia are not \w.
_VOWEL_SIGNS = r"\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0981-\u0eff\u102b-\u103e\u3099\u309a"
_PICTOGRAPH = r"[\U0001f000-\U0001faff\u2600-\u26ff⌚⌛⏰⏳✅✈-✍✨❄❌❎❓-❗❣❤⭐⭕]"
_MODIFIER = r"[\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f\u20e3]"
_START = r"(?<![\w])"
_END = r"(?![\w])"
# Trailing punctuation belongs to the sentence, not to the address.
_ADDRESS = r"""(?: [.,;:!?'’)\]]{0,3}+ [^\s.,;:!?'’)\]"“”<>] )*+"""
# After an equals sign, these form an emoticon and not an assigned value: haha=p
_MOUTH = r"(?: [Pp]++ | D++ | [OoSsXx/] ) (?![\w/\\])"
_DOMAINS = "com|org|net|edu|gov|mil|info|biz|io|ly|tv|fm|uk|ca|au|nz|de|fr|nl|ru|jp|cn|sg|eu|co"
_EXTENSIONS = """
    jpe?g|png|gif|bmp|svg|tiff?|ico|psd|mp[34]|wav|wma|wmv|avi|mov|mpe?g|mkv|ogg|flac|swf|txt|rtf
    |pdf|docx?|xlsx?|pptx?|odt|[ct]sv|json|xml|ya?ml|toml|s?html?|php|aspx?|jsp|cgi|css|js|py|rb|pl
    |cpp|java|jar|sh|exe|dll|sys|ini|cfg|conf|log|lst|bak|tmp|dat|bin|iso|img|deb|rpm|zip|rar|tar
    |t?gz|bz2|xz|md|sql|db"""

# The alternatives of the pattern, in priority order.
_BRANCHES = {
    LexicalClass.URL: rf"""
        (?i: (?: (?:https?|ftp|file|irc|ssh):// | www\. | mailto: ) {_ADDRESS} )
        | {_START} (?: [A-Za-z0-9-]{{1,40}}+ \. ){{1,5}} (?i:{_DOMAINS}) (?![\w@-]|\.\w)
          (?: / {_ADDRESS} )?""",
    LexicalClass.EMAIL: rf"{_START} [\w][\w.+-]{{0,63}}+ @ [\w-]{{1,63}}+ (?: \. [\w-]++ )++",
    LexicalClass.HANDLE: rf"{_START} (?: @ | \#{{1,2}} (?= [0-9_]{{0,9}}+ \w ) ) [\w{_ACCENTS}]++",
    LexicalClass.EMOTICON: rf"""
        # Western emoticons. Delimiters are required where a word, time or path would match.
          (?<![0-9]) >? [:;=] [{APOSTROPHES}]? [-^oO]? (?: \)++ | \(++ (?![\w]) )
        | (?<![0-9:]) >? [:;=] [{APOSTROPHES}]? -? (?: D++ | [Pp]++ | [Oo] ) (?![\w/\\])
        | (?<![0-9=]) = {_MOUTH}
        | (?<![^\s.!?]) [:;=] -? [/\\|*3SsXx$@\]\[] (?![^\s.,!?])
        | (?<![^\s.!?]) (?: \(++ -? [:;=] | \) -? : | D: | [8B]-\) | [xX]\) | \\[om]/ ) (?!\S)
        | (?<![0-9]) </?3++ (?![\w]|[.,][0-9])
        # Eastern emoticons.
        | {_START} (?: [\^>*@=;~TxXuUoO0-] _{{1,12}}+ [\^<>*@=;~TxXuUoO0-]
                     | [oO0]\.[oO] | [oO]\.0 | T\.T ) {_END}
        | \^[.o-]?\^++ | >\.?< (?![\w/]) | -\.- | ;-; | ¯\\_\(ツ\)_/¯ |
          =\.= | >\.> | <[._]< | (?<!\S) \._\.
        # One emoji with its modifiers. Symbols such as © are emoji only before U+FE0F.
        | [\U0001f1e6-\U0001f1ff]{{2}}  # a flag
        | (?: {_PICTOGRAPH} | \S (?=\ufe0f) ) {_MODIFIER}*+ (?: \u200d \S {_MODIFIER}*+ )*+""",
    LexicalClass.CODE: rf"""
          (?<![^\s("'`=<]) (?: ~ | \.{{1,2}} )? / [\w.] {_ADDRESS}  # /usr/bin, ~/.profile
        | {_START} (?: [A-Za-z]: | \\ ) \\ {_ADDRESS}  # C:\Users
        | {_START} (?: [\w-]{{1,60}}+ [./] ){{0,8}} [\w-]{{1,60}}+ \. (?i:{_EXTENSIONS}) {_END}
        | {_START} [A-Za-z][\w-]{{0,40}}+ (?: / [A-Za-z][\w-]*+ ){{2,}}+  # src/main/java
        | {_START} [A-Za-z_]\w{{0,40}}+ (?: (?:\.|::|->) [A-Za-z_]\w{{0,40}}+ ){{0,8}}+
          (?: \(\) | \[\w{{0,20}}+\] | = (?! {_MOUTH} ) [\w"'/$] {_ADDRESS} )  # main(), a[i], k=v
        | {_START} [a-z]{{2,40}}+ (?: (?:\.|::|->) [a-z_]\w{{1,40}}+ ){{1,8}}+ \( {_ADDRESS} \)?
        | {_START} _{{0,2}} [^\W_]{{1,40}}+ (?: _{{1,2}} [^\W_]++ )++ _{{0,2}}  # snake_case
        | (?<!\S) (?: -- [a-z][\w-]++ | - [A-Za-z] {_END} )  # options
        | {_START} (?: \$ [A-Za-z_]\w*+ | [Cc]\+\+ | [CF]\# ) | (?<!\S) \.[A-Za-z]{{1,2}}rc {_END}
        | </? [A-Za-z][A-Za-z0-9]{{0,9}}+ /?> | & (?: [a-z]{{2,6}}+ | \#[0-9]{{2,5}}+ ) ;  # markup
        | {_START} [A-Za-z]{{1,2}}+ & [A-Za-z]{{1,2}}+ {_END}  # AT&T, r&b""",
    LexicalClass.NUMBER: rf"""
        [0-9]++ (?: [.,:/] [0-9]++ )++ [A-Za-z]*+ | [0-9]++ (?! {_LETTER} | -[A-Za-z] )""",
    LexicalClass.WORD: rf"""
          {_START} (?: [A-Za-z] \. ){{2,}}+ (?: [A-Za-z] {_END} )?  # U.S., e.g.
        | {_START} (?: [A-Za-z] | Ph ) \. [A-Za-z] {_END} (?![{APOSTROPHES}]\w)  # p.m, Ph.D
        | (?<![\w/]) (?i: w/(?:out|o|e|in) | b/[cf] | g/f | j/k | n/m ) (?![\w/])
        | (?<![\w/]) [wW]/
        | (?<![\w*]) [A-Za-z]{{1,3}}+ \*{{1,5}}+ [A-Za-z]{{1,4}}+ (?![\w*])  # f**k
        | {_LETTER}++ (?: [{APOSTROPHES}{INVISIBLE_CHARACTERS}\u2010\u2011-] {_LETTER}++ )*+""",
    LexicalClass.OTHER_SCRIPT: rf"[^\W_] (?: [^\W_0-9{_LATIN}] | [{_ACCENTS}{_VOWEL_SIGNS}] )*+",
    LexicalClass.PUNCTUATION: r"""
          [!?¡¿！？]{2,}+ (?![@\#$%&*]{2})
        | (?= \S{0,2} [@\#$%&] ) [!@\#$%^&*]{4,}+  # symbol swearing
        | \.++ | …++ | ,++ | ;++ | -++ | \*++ | ~++ | _++ | =++ | \+++ | \#++ | \$++ | \^++
        | <++ | >++ | `++ | \S""",
}

# Most tokens are plain words or common punctuation, which are matched before the branches.
_PLAIN_WORD = r"[A-Za-z]{2,}+ (?: ['-] [A-Za-z]++ )*+"
_FAST_PATHS = rf"""
      {_PLAIN_WORD} (?= [\s,!?")\]”…~] | [.:;'’*-][\s.,")] | -- )
    | \.++ (?![/_\w]) | \.{{2,}}+ (?!/) | [,"“”] (?![,\ufe0f]) | [!?]++ (?=[\s")])
    | [('] (?=[A-Za-z]) | [)'] (?=[\s.,]) | [:;] (?=\s) | -{{2,}}+ (?![a-z_])"""

# Matches one token and skips the white space after it.
TOKEN_PATTERN = re.compile(
    "(" + "\n|".join([_FAST_PATHS, *_BRANCHES.values()]) + "\n) \\s*+", re.VERBOSE
)
_CLASS_PATTERN = re.compile(
    f"(?P<PLAIN>{_PLAIN_WORD})|"
    + "|".join(f"(?P<{member.name}>{branch}\n)" for member, branch in _BRANCHES.items()),
    re.VERBOSE,
)
_CLASS_BY_GROUP = {"PLAIN": LexicalClass.WORD.value} | {
    member.name: member.value for member in LexicalClass
}


@dataclass(frozen=True)
class TokenArrays:
    """The tokens of a batch, concatenated in text order: the result of `tokenise`.

    Indexing with an array of rows selects texts. The per-type arrays are shared, not filtered.
    """

    types: np.ndarray  # (type_count,) str objects, exactly as written
    ids: np.ndarray  # (token_count,) indices into `types`
    starts: np.ndarray  # (token_count,) character offsets within the token's text
    bounds: np.ndarray  # (text_count + 1,) text i has the tokens bounds[i]:bounds[i + 1]
    lexical_classes: np.ndarray  # (type_count,) `LexicalClass` values
    folded: np.ndarray  # (type_count,) `types` after `fold_spelling`
    lengths: np.ndarray  # (type_count,) lengths in characters

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, rows: np.ndarray) -> TokenArrays:
        indices, bounds = gather_segments(self.bounds, rows)
        return replace(self, ids=self.ids[indices], starts=self.starts[indices], bounds=bounds)

    @property
    def rows(self) -> np.ndarray:
        """Text indices, shape (token_count,)."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.bounds))

    @property
    def ends(self) -> np.ndarray:
        """Exclusive end offsets, shape (token_count,)."""
        return self.starts + self.lengths[self.ids]

    @property
    def is_word(self) -> np.ndarray:
        """False for punctuation and emoticons, shape (type_count,)."""
        return self.lexical_classes < LexicalClass.EMOTICON

    def get_rows(self, indices: np.ndarray) -> np.ndarray:
        """Compute `rows[indices]` by binary search, without materializing `rows`."""
        return np.searchsorted(self.bounds, indices, side="right") - 1


class _EncodedTexts(NamedTuple):
    """A block of texts as a ragged array of chunk ids."""

    ids: np.ndarray
    bounds: np.ndarray


class _ChunkTokens(NamedTuple):
    """The concatenated tokens of the distinct chunks."""

    ids: np.ndarray  # type ids
    starts: np.ndarray  # offsets within the chunk
    layout: np.ndarray  # (chunk_count, 3): first token index, token count, length with the space


def fold_spelling(spelling: str) -> str:
    """Lower-case, compose accents, and normalize apostrophes, hyphens and ligatures."""
    folded = unicodedata.normalize("NFC", spelling.lower())
    for character, replacement in _FOLDED_CHARACTERS.items():
        folded = folded.replace(character, replacement)
    return folded


def truncate_runs(form: str) -> str:
    """Truncate runs of one non-digit character to three, so that `sooooo` counts as `sooo`."""
    return _LONG_RUN.sub(r"\1\1\1", form)


def transform_spellings(transform: Callable[[str], str], spellings: Iterable[str]) -> np.ndarray:
    """Map a line-wise `transform` over `spellings`, in one fast call on their joined lines."""
    return np.array(transform("\n".join([*spellings, ""])).split("\n")[:-1], dtype=object)


def get_lexical_class(token: str) -> int:
    """Return the `LexicalClass` value of one token."""
    match = _CLASS_PATTERN.fullmatch(token)
    return _CLASS_BY_GROUP[match.lastgroup if match and match.lastgroup else "CODE"]


def tokenise(batch: Batch) -> TokenArrays:
    """Tokenize every text. Call it through `Batch.measure`, which caches the result.

    Parameters
    ----------
    batch : Batch

    Returns
    -------
    TokenArrays

    Examples
    --------
    >>> from nonstd.corpus.batch import Batch
    >>> tokens = Batch(["c u :)", "don't!!"]).measure(tokenise)
    >>> tokens.types[tokens.ids].tolist(), tokens.bounds.tolist()
    (['c', 'u', ':)', "don't", '!!'], [0, 3, 5])
    """
    blocks = split_into_blocks(_get_lengths(list(batch)), _BLOCK_CHARACTERS)
    encoded_blocks, chunks = _merge_dictionaries(
        list(map_blocks(_encode_texts, [batch[rows] for rows in blocks], "Reading words"))
    )
    spellings, chunk_tokens = _tokenize_chunks(chunks)
    del chunks
    pa.default_memory_pool().release_unused()
    expanded = map_blocks(
        _expand_chunks, encoded_blocks, "Placing words", chunk_tokens, use_threads=False
    )
    ids, starts, counts = map(np.concatenate, zip(*expanded, strict=True))

    joined = _join_strings(spellings)
    types = np.array(joined.split(" ")[:-1], dtype=object)
    classes = np.full(len(types), LexicalClass.WORD, dtype=np.uint8)
    trimmed = pc.call_function("ascii_rtrim_whitespace", [spellings])
    is_alphabetic = pc.call_function("ascii_is_alpha", [trimmed]).cast(pa.uint8())
    non_alphabetic = np.flatnonzero(_to_numpy(is_alphabetic) == 0)
    classes[non_alphabetic] = list(map(get_lexical_class, types[non_alphabetic]))
    folded = np.array(fold_spelling(joined).split(" ")[:-1], dtype=object)
    lengths = _count_characters(spellings) - 1
    return TokenArrays(types, ids, starts, lengths_to_bounds(counts), classes, folded, lengths)


def _encode_texts(texts: list[str]) -> tuple[pa.Array, _EncodedTexts]:
    """Return a block's distinct chunks, and its texts as indices into them."""
    encoded = [text.encode() for text in texts]
    chunks, offsets = _split_at_spaces(b" ".join([*encoded, b""]))
    bounds = np.searchsorted(offsets, lengths_to_bounds(_get_lengths(encoded) + 1))
    return chunks.dictionary, _EncodedTexts(_to_numpy(chunks.indices), bounds)


def _split_at_spaces(data: bytes) -> tuple[pa.DictionaryArray, np.ndarray]:
    """Dictionary-encode space-terminated strings without copying; also return the byte offsets."""
    offsets = np.flatnonzero(np.frombuffer(b" " + data, np.uint8) == ord(" "))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    strings = pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)
    return strings.dictionary_encode(), offsets


def _merge_dictionaries(
    blocks: list[tuple[pa.Array, _EncodedTexts]],
) -> tuple[list[_EncodedTexts], pa.Array]:
    """Re-encode blocks with separate dictionaries against one dictionary, and return it too."""
    dictionaries = [dictionary for dictionary, _ in blocks]
    merged = pa.concat_arrays(dictionaries).dictionary_encode()
    id_maps = np.split(_to_numpy(merged.indices), np.cumsum(_get_lengths(dictionaries))[:-1])
    encoded_blocks = [
        texts._replace(ids=take_blockwise(id_map, texts.ids))
        for (_, texts), id_map in zip(blocks, id_maps, strict=True)
    ]
    return encoded_blocks, merged.dictionary


def _tokenize_chunks(chunks: pa.Array) -> tuple[pa.Array, _ChunkTokens]:
    """Return the space-terminated types, and the tokens of every distinct chunk."""
    blocks = [
        _join_strings(chunks[start : start + _BLOCK_CHUNKS])
        for start in range(0, max(len(chunks), 1), _BLOCK_CHUNKS)
    ]
    tokens, block_offsets = zip(
        *map_blocks(_match_tokens, blocks, "Cutting tokens", use_threads=False), strict=True
    )
    spellings, _ = _split_at_spaces(b"".join(tokens))
    ids, chunk_lengths = _to_numpy(spellings.indices), _count_characters(chunks)
    # Tokens cover every non-space character, so their lengths determine their offsets.
    block_starts = lengths_to_bounds(_get_lengths(blocks))
    non_space_offsets = np.concatenate(
        [offsets + start for offsets, start in zip(block_offsets, block_starts, strict=False)]
    )
    token_lengths = _count_characters(spellings.dictionary)[ids] - 1
    starts = non_space_offsets[lengths_to_bounds(token_lengths)[:-1]]
    chunk_starts = lengths_to_bounds(chunk_lengths)
    bounds = np.searchsorted(starts, chunk_starts)
    starts -= np.repeat(chunk_starts[:-1], np.diff(bounds))
    layout = np.column_stack([bounds[:-1], np.diff(bounds), chunk_lengths])
    arrays = (array.astype(np.int32) for array in (ids, starts, layout))
    return spellings.dictionary, _ChunkTokens(*arrays)


def _match_tokens(text: str) -> tuple[bytes, np.ndarray]:
    """Return the space-terminated tokens in UTF-8, and the offsets of all non-space characters."""
    code_points = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    is_non_space = _IS_NON_SPACE.take(code_points, mode="clip")
    return " ".join([*TOKEN_PATTERN.findall(text), ""]).encode(), np.flatnonzero(is_non_space)


def _expand_chunks(
    texts: _EncodedTexts, chunk_tokens: _ChunkTokens
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a block's type ids and start offsets per token, and its token counts per text."""
    results = []
    for rows in split_into_blocks(np.diff(texts.bounds), CACHE_BLOCK_SIZE):
        bounds = texts.bounds[rows.start : rows.stop + 1]
        chunk_ids = texts.ids[bounds[0] : bounds[-1]]
        first_tokens, counts, lengths = chunk_tokens.layout.take(chunk_ids, axis=0).T
        bounds = bounds - bounds[0]
        token_bounds, offsets = lengths_to_bounds(counts), lengths_to_bounds(lengths)
        token_chunks = np.bincount(token_bounds[1:], minlength=1)[:-1].cumsum()
        shifts = (first_tokens - token_bounds[:-1]).take(token_chunks)
        indices = shifts + np.arange(len(token_chunks))
        counts = np.diff(token_bounds[bounds])
        starts = offsets.take(token_chunks) - np.repeat(offsets[bounds[:-1]], counts)
        starts = chunk_tokens.starts.take(indices) + starts.astype(np.int32)
        results.append((chunk_tokens.ids.take(indices), starts, counts))
    ids, starts, counts = map(np.concatenate, zip(*results, strict=True))
    return ids, starts, counts


def _join_strings(strings: pa.Array) -> str:
    _, offsets, data = strings.buffers()
    start, end = np.frombuffer(offsets, np.int64)[[strings.offset, strings.offset + len(strings)]]
    return str(data[start:end], "utf-8") if end else ""


def _to_numpy(values: pa.Array) -> np.ndarray:
    """Convert without `Array.to_numpy`, whose pandas import would be a third of a short scan."""
    return np.from_dlpack(values) if len(values) else np.zeros(0, dtype=np.int32)


def _count_characters(strings: pa.Array) -> np.ndarray:
    return _to_numpy(pc.call_function("utf8_length", [strings])).astype(np.int32)


def _get_lengths(sequences: Sequence[Sized]) -> np.ndarray:
    return np.fromiter(map(len, sequences), np.int32, len(sequences))
