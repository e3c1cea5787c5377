"""PDF documents with a text layer. Typesetting artifacts are undone, or they count as errors."""

import io
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise, product

from pypdf import PageObject, PdfReader
lazy from wordfreq import word_frequency

from nonstd.errors import InputError
from nonstd.formatting import format_list
from nonstd.reading.dictionary import load_dictionary
from nonstd.reading.formats.documents import read_document
from nonstd.reading.sources import InputFile
from nonstd.reading.summary import FileReport, NoteType, SkipReason
from nonstd.reading.tables import RowBatch

_LIGATURE_TABLE = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_LIGATURE_SEQUENCES = ("fi", "fl", "ff", "ffi", "ffl", "ti", "tt", "ft", "tf", "tti", "Th")
_HYPHENATED_WORD = re.compile(r"(?<![^\W\d])([^\W\d]+) ?([-\u2010\xad]) *\n\s*([^\W\d]+)")
# List bullets are not typed. Those of the Symbol font are extracted as private-use characters.
_BULLET = re.compile(r"^[•\uf000-\uf0ff] *", re.M)
# What is extracted for a glyph that its font does not map to Unicode.
_UNMAPPED_GLYPH = r"[\0-\x08\x0b\x0c\x0e-\x1f\ufffd\ue000-\uefff]"
_GLYPH_NAME = re.compile(r"/(?:uni(FB0[0-6])|(f_f_[il]|f_[filt]|t_[it]|T_h))")
_MIN_LINE_SPACING = 6  # in points; the offset of a subscript is smaller
_PAGE_NUMBER = r"[ -]*(?:Page )?\d{1,4}(?: of \d{1,4})?[ -]*"

# pypdf logs every defect that it recovers from. The relevant ones are in the file's report.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def read_pdf(file: InputFile, report: FileReport) -> Iterator[RowBatch]:
    reader = PdfReader(io.BytesIO(file.read_bytes()))
    if reader.is_encrypted and not reader.decrypt(""):
        raise InputError("It is locked by a password. Save a copy without one.")
    pages = [_extract_page_text(page).strip(" \n\t") for page in reader.pages]
    if not any(pages):
        raise InputError(
            "It has no text, only pictures of pages, as a scan has. Run it through OCR and "
            "proof-read the result, since OCR's mistakes look like misspellings."
        )
    blank_numbers = [number for number, page in enumerate(pages, start=1) if not page]
    report.skip_rows(SkipReason.BLANK_PAGE, *blank_numbers)
    text = restore_ligatures(join_pages(pages, report), report)
    return read_document(file, report, undo_typesetting(text))


def join_pages(pages: list[str], report: FileReport) -> str:
    """Concatenate `pages` without their page numbers and running headers and footers."""
    unnumbered = [
        re.sub(rf"\A{_PAGE_NUMBER}\n|\n{_PAGE_NUMBER}\Z", "", page) for page in pages if page
    ]
    return "\n".join(_remove_running_lines(unnumbered, report))


def _remove_running_lines(pages: list[str], report: FileReport) -> list[str]:
    """Remove a first or last line that, ignoring digits, is on at least 3 and 75% of the pages."""
    page_lines = [page.split("\n") for page in pages]
    for index in (0, -1, 0, -1):  # a header and a footer can have two lines each
        templates = [
            re.sub(r"\d+", "0", lines[index].strip()) if len(lines) > 1 else ""
            for lines in page_lines
        ]
        running_template, count = Counter(templates).most_common(1)[0]
        if running_template and count >= max(3, 0.75 * len(pages)):
            removed = [
                lines.pop(index).strip()
                for lines, template in zip(page_lines, templates, strict=True)
                if template == running_template
            ]
            report.add_note(
                NoteType.RUNNING_HEADER, f'Left out the header or footer "{removed[-1][:60]}".'
            )
    return ["\n".join(lines) for lines in page_lines]


def undo_typesetting(text: str) -> str:
    """Remove bullets, and undo ligatures, justification and end-of-line hyphenation."""
    text = "\n".join(
        map(_undo_justification, _BULLET.sub("", text).translate(_LIGATURE_TABLE).split("\n"))
    )
    vocabulary = set(re.findall(r"\w+(?:-\w+)*", _HYPHENATED_WORD.sub(" ", text).lower()))

    def join_word(match: re.Match[str]) -> str:
        first, hyphen, second = match.groups()
        prefix, suffix = first.lower(), second.lower()
        if f"{prefix}-{suffix}" in vocabulary:
            keep_hyphen = True
        elif (
            hyphen == "\xad"
            or prefix + suffix in vocabulary
            or prefix + suffix in load_dictionary()
        ):
            keep_hyphen = False
        elif match[0][len(first)] == " " and prefix in load_dictionary():
            return match[0]  # a dash at the end of the line
        else:
            keep_hyphen = {prefix, suffix} <= load_dictionary() or (
                second[0].isupper() and first[-1].islower()
            )
        return f"{first}-{second}" if keep_hyphen else first + second

    return _HYPHENATED_WORD.sub(join_word, text).replace("\xad", "")


def _undo_justification(line: str) -> str:
    """In a justified line, most word gaps are extracted as two spaces."""
    gaps = re.findall(r"(?<=\S) +(?=\S)", line)
    is_justified = gaps.count(" ") * 2 < len(gaps) and re.search(r"[^\s.!?]  +\S", line)
    return re.sub(r"(?<=\S)  +", " ", line) if is_justified else line


def _extract_page_text(page: PageObject) -> str:
    """Extract the text, splitting the lines that pypdf joins when they are tightly spaced."""
    fragments: list[tuple[str, float, float]] = []

    def record_fragment(
        text: str, page_matrix: list[float], text_matrix: list[float], *_: object
    ) -> None:
        if text:
            x, y = (
                text_matrix[4] * page_matrix[axis]
                + text_matrix[5] * page_matrix[axis + 2]
                + page_matrix[axis + 4]
                for axis in (0, 1)
            )
            fragments.append((text, x, y))

    text = page.extract_text(visitor_text=record_fragment)
    if "".join(fragment for fragment, _, _ in fragments) != text:
        return text
    output = [fragment for fragment, _, _ in fragments[:1]]
    for (previous, previous_x, previous_y), (fragment, x, y) in pairwise(fragments):
        is_new_line = (
            x <= previous_x and previous_y - y > _MIN_LINE_SPACING and "\n" not in previous
        )
        needs_break = is_new_line and previous[-1] != " " and fragment[0].isalnum()
        output.append(f"\n{fragment}" if needs_break else fragment)
    return "".join(output)


def restore_ligatures(text: str, report: FileReport) -> str:
    """Replace unmapped glyphs by the ligatures that give the most frequent dictionary word."""
    restored, unreadable = [], []

    def restore_word(match: re.Match[str]) -> str:
        fragments = re.split(_UNMAPPED_GLYPH, match[0])
        if not any(fragments):
            return match[0]
        choices = (
            product(_LIGATURE_SEQUENCES, repeat=len(fragments) - 1) if len(fragments) < 4 else ()
        )
        words = ["".join(chain(*zip(fragments, (*choice, ""), strict=True))) for choice in choices]
        if candidates := [word for word in words if word.lower() in load_dictionary()]:
            restored.append(word := max(candidates, key=lambda word: word_frequency(word, "en")))
            return word
        unreadable.append(word := "\N{REPLACEMENT CHARACTER}".join(fragments))
        return word

    text = _GLYPH_NAME.sub(_decode_glyph_name, text)
    if re.search(_UNMAPPED_GLYPH, text):
        text = re.sub(rf"(?<![^\W\d])[^\W\d]*(?:{_UNMAPPED_GLYPH}[^\W\d]*)+", restore_word, text)
    if restored:
        report.add_note(
            NoteType.RESTORED_LIGATURES,
            f"Its font leaves some ligatures unreadable. They were filled in from the dictionary "
            f"in {format_list(dict.fromkeys(restored))}; check those against the page.",
        )
    if not re.search("f[il]", text):  # the ligatures may have been dropped entirely
        words = dict.fromkeys(re.findall(r"\b[a-z]{3,20}\b", text))
        incomplete = [
            word for word in words if word not in load_dictionary() and _lacks_ligature(word)
        ]
        unreadable += incomplete if len(incomplete) > 1 else []
    if unreadable:
        report.add_note(
            NoteType.UNREADABLE_GLYPHS,
            "Its font leaves some letters or ligatures unreadable, as in "
            f"{format_list(unreadable)}. They would count as misspellings, so use the original "
            "document if you can.",
        )
    return text


def _decode_glyph_name(match: re.Match[str]) -> str:
    return _LIGATURE_TABLE[int(match[1], 16)] if match[1] else match[2].replace("_", "")


def _lacks_ligature(word: str) -> bool:
    insertions = product(range(len(word) + 1), _LIGATURE_SEQUENCES[:5])
    return any(
        word[:index] + letters + word[index:] in load_dictionary() for index, letters in insertions
    )
