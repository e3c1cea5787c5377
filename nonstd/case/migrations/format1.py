"""Migration from format 1, which nonstd 0.1.0 wrote.

Format 1 stores neither the texts nor their ids, so the source files are parsed again as that
version parsed them. Tables, IRC logs and blogs use the current readers, whose rows are unchanged;
`format1_readers` and `format1_mail` are frozen copies of the others. Results were stored without
their sentences, so that version's templates are frozen here too.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import msgspec
import pyarrow as pa

from nonstd.case.case import ROLES, Case, Role
from nonstd.case.id_registry import SNAPSHOT_SCHEMA, FileSnapshot, TextIdRegistry
from nonstd.case.keys import compute_content_key
from nonstd.case.material import apply_role_options
from nonstd.case.migrations import format1_mail, format1_readers
from nonstd.case.migrations.format1_readers import RawRecord
from nonstd.case.migrations.rereading import Rereading
from nonstd.case.results import EarlierResult, read_parquet_rows
from nonstd.corpus.loading import UniqueIdAllocator, read_sources
from nonstd.corpus.passages import is_ambiguous_name
from nonstd.reading.archives import DECOMPRESSORS
from nonstd.reading.directory_layouts import assign_pan_labels, is_hidden_path
from nonstd.reading.file_discovery import discover_source_files
from nonstd.reading.formats.chat_logs import is_irc_log, read_irc_log
from nonstd.reading.formats.delimited import is_delimited, read_delimited
from nonstd.reading.formats.documents import read_text_tables
from nonstd.reading.formats.json_records import read_json
from nonstd.reading.formats.platform_exports import is_blog_corpus, read_blog_corpus
from nonstd.reading.limits import DEFAULT_LIMITS
from nonstd.reading.normalization import normalize_author_name
from nonstd.reading.sources import InputFile, Source
from nonstd.reading.summary import FileReport
from nonstd.reading.tables import CellGrid, RowBatch, build_string_array, strip_blank_lines
lazy from nonstd.case.file import BlobReader
lazy from nonstd.reading.formats.excel import read_excel
lazy from nonstd.reading.formats.parquet import read_parquet

_QUESTIONED_DIRECTORY = re.compile(
    r"(questioned|unknown|disputed|anonymous)([ _-]?(texts?|authors?))?", re.I
)
_KNOWN_DIRECTORY = re.compile(
    r"known([ _-]?(texts?|authors?))?|authors|candidates|suspects|(c50)?(train(ing)?|test)", re.I
)
# For each chat export: the name of its main file, and how that file refers to an attachment.
_ATTACHMENT_PATTERNS = [
    (re.compile(name), re.compile(reference, re.M))
    for name, reference in [
        (r"(?i)_chat\.txt|.*whatsapp.*\.txt", r": \u200e?([^:<>\n]+\.\w{2,5})(?:>| \([^()\n]+\))$"),
        (r"result\.json", r'"(?:file|photo|thumbnail)": "([^"\n]+)"'),
        (r"messages\d*\.html", r'<a class="(?:media|photo_wrap) [^"]*" href="([^"\n]+)"'),
    ]
]
_VERBAL_SCALE = ((100, "moderately strong support"), (10, "moderate support"), (2, "weak support"))


def migrate_case(manifest: dict[str, Any], read_blob: BlobReader) -> Case:
    """Convert a format 1 manifest, whose sources already hold their bytes."""
    saved_by = manifest["written_by"]
    case = msgspec.convert(manifest["case"], Case)
    snapshots: dict[str, tuple[FileSnapshot, ...]] = {}
    for role in ROLES:
        snapshots[role] = tuple(
            _rebuild_snapshots(apply_role_options(role, case.get_sources(role)))
        )
        corrected_ids = dict(case.edits.corrected) if role == "known" else {}
        case = _set_compatible_options(case, role, snapshots[role], corrected_ids)
    for name in filter(is_ambiguous_name, case.edits.removed_passages):
        rereading = Rereading("", f'"{name}" is now removed only where it is a name.', ())
        case = replace(case, rereadings=(*case.rereadings, rereading))
    earlier = tuple(
        result
        for entry in manifest["results"]
        for result in _convert_results(entry, saved_by, read_blob)
    )
    return replace(case, earlier=earlier, id_registry=TextIdRegistry(snapshots, saved_by=saved_by))


def _set_compatible_options(
    case: Case, role: Role, snapshots: Sequence[FileSnapshot], corrected_ids: Collection[str]
) -> Case:
    """Set the reading options that the current readers require to what 0.1.0 did implicitly.

    A document whose author the analyst corrected also remains a single text.
    """
    sources, rereadings = list(case.get_sources(role)), []
    by_file = {snapshot.file_key: snapshot for snapshot in snapshots}
    for report in read_sources(apply_role_options(role, sources)).summary.files:
        source = sources[report.source_index]
        if (snapshot := by_file.get((report.name, source.sha256))) is None:
            continue
        is_document = len(snapshot.table) == 1 and report.supports_one_text
        if report.needs_columns and (column := report.suggested_text_column):
            sources[report.source_index] = replace(source, usual_columns=True)
            note = f'is read by the same columns, though "{column}" holds more text'
        elif is_document and (
            report.error or (report.text_count > 1 and snapshot.get_ids()[0] in corrected_ids)
        ):
            sources[report.source_index] = replace(source, one_text=(*source.one_text, report.name))
            note = "is still read as one person's text, though it looks like several people's"
        else:
            continue
        sentence = f"{report.name} {note}. You can change that under Files."
        rereadings.append(Rereading(source.sha256, sentence, ()))
    changes: dict[str, Any] = {role: tuple(sources)}
    return replace(case, **changes, rereadings=(*case.rereadings, *rereadings))


def _rebuild_snapshots(sources: Sequence[Source]) -> Iterator[FileSnapshot]:
    """The texts and ids that 0.1.0 read from `sources`."""
    allocator = UniqueIdAllocator()
    for file in _discover_files(sources):
        records: list[RawRecord] = []
        with suppress(Exception):  # 0.1.0 kept the records that preceded an error
            records.extend(_read_records(file))
        stem = str(file.path).removesuffix(file.path.suffix)
        rows = [
            (
                (record.id or "").strip() or f"{stem}:{position}",
                record.record_number,
                None if file.options.questioned else normalize_author_name(record.author or ""),
                text,
            )
            for position, record in enumerate(records, start=1)
            if (text := re.sub(r"\r\n?", "\n", record.text or "").replace("\0", "")).strip()
        ]
        if rows:
            ids, record_numbers, authors, texts = map(list, zip(*rows, strict=True))
            columns = [
                allocator.allocate_ids(build_string_array(ids)),
                record_numbers,
                build_string_array(authors),
                build_string_array(texts),
            ]
            source, table = sources[file.source_index], pa.table(columns, schema=SNAPSHOT_SCHEMA)
            yield FileSnapshot(file.name, source.sha256, compute_content_key(source), table)


def _discover_files(sources: Sequence[Source]) -> list[InputFile]:
    """The files that 0.1.0 read, with the authors that it took from directory names."""
    discovered = discover_source_files(sources, DEFAULT_LIMITS)
    attachments = {path for file in discovered for path in _find_attachments(file)}
    files = []
    for file in discovered:
        is_compressed = PurePosixPath(file.name).suffix.lower() in DECOMPRESSORS
        if is_hidden_path(file.path) or is_compressed or PurePosixPath(file.name) in attachments:
            continue
        options, directories = sources[file.source_index], file.path.parts[:-1]
        author = next((name for name in directories if not _KNOWN_DIRECTORY.fullmatch(name)), None)
        if any(map(_QUESTIONED_DIRECTORY.fullmatch, [*directories, file.path.stem])):
            author = None
        if any(map(_QUESTIONED_DIRECTORY.fullmatch, directories)) and not options.author:
            options = replace(options, questioned=True)
        author = options.author or author
        files.append(
            replace(file, options=options, author=author, labels={}, exclusion_reason=None)
        )
    labelled = assign_pan_labels(files)
    return [file for file in labelled if not file.error and not file.exclusion_reason]


def _find_attachments(file: InputFile) -> list[PurePosixPath]:
    for name_pattern, reference_pattern in _ATTACHMENT_PATTERNS:
        if name_pattern.fullmatch(file.path.name):
            with suppress(Exception):  # the file's reader reports the error
                directory = PurePosixPath(file.name).parent
                return [directory / name for name in reference_pattern.findall(file.read_text())]
    return []


def _read_records(file: InputFile) -> Iterable[RawRecord]:
    """Detect the format in 0.1.0's order. The extension "." stands for none."""
    extension = file.suffix if file.suffix[1:2].isalpha() else "."
    report = FileReport(file.name, file.source_index)

    def read_head(*extensions: str) -> str:
        return file.read_head() if extension in extensions else ""

    if extension in (".eml", ".mbox", ".mbx") or format1_mail.is_mail(read_head(".", ".txt")):
        return format1_mail.read_mail(file)
    if extension in (".irc", ".weechatlog") or is_irc_log(read_head(".", ".txt", ".log")):
        return _convert_batches(read_irc_log(file, report), file)
    if format1_readers.is_whatsapp(read_head(".txt")):
        return format1_readers.read_whatsapp(file)
    if format1_readers.is_chat_log(read_head(".", ".txt", ".log")):
        return format1_readers.read_chat_log(file)
    if format1_readers.is_telegram_json(read_head(".json")):
        return format1_readers.read_telegram_json(file)
    if format1_readers.is_telegram_html(read_head(".html")):
        return format1_readers.read_telegram_html(file)
    if format1_readers.is_messenger(read_head(".json")):
        return format1_readers.read_messenger(file)
    if is_blog_corpus(read_head(".xml")):
        return _convert_batches(read_blog_corpus(file, report), file)
    if extension in (".", ".txt") and is_delimited(file.read_head()):
        extension = ".csv"
    match extension:
        case ".csv" | ".tsv" | ".tab" | ".psv":
            return _convert_batches(read_delimited(file, report), file)
        case ".xlsx" | ".xlsm" | ".xls":
            return _convert_batches(read_excel(file, report), file)
        case ".json" | ".jsonl" | ".ndjson":
            return _convert_batches(read_json(file, report), file)
        case ".parquet" | ".pq":
            return _convert_batches(read_parquet(file, report), file)
        case ".docx":
            return _read_document(file, report, *format1_readers.extract_word(file))
        case ".pdf":
            return _read_document(file, report, format1_readers.extract_pdf(file), [])
        case ".html" | ".htm" | ".xhtml":
            return _read_document(file, report, *format1_readers.extract_html(file))
        case "." | ".txt" | ".text" | ".md" | ".log":
            return _read_single_text(file, file.read_text())
    return []


def _read_document(
    file: InputFile, report: FileReport, text: str, tables: list[CellGrid]
) -> Iterable[RawRecord]:
    """Read an extracted document as a table of texts, a chat, or else a single text."""
    if batches := read_text_tables(file, report, text, tables):
        return _convert_batches(batches, file)
    text_file = file.with_text(text)
    head = text_file.read_head()
    if is_irc_log(head):
        return _convert_batches(read_irc_log(text_file, report), file)
    if format1_readers.is_whatsapp(head):
        return format1_readers.read_whatsapp(text_file)
    if format1_readers.is_chat_log(head):
        return format1_readers.read_chat_log(text_file)
    return _read_single_text(file, text)


def _read_single_text(file: InputFile, text: str) -> list[RawRecord]:
    return [RawRecord(1, file.author, strip_blank_lines(text), str(file.path))]


def _convert_batches(batches: Iterable[RowBatch], file: InputFile) -> Iterator[RawRecord]:
    for table, row_numbers, _ in batches:
        authors, texts, ids = (
            table[name].to_pylist() if name in table.column_names else [default] * len(table)
            for name, default in (("author", file.author), ("text", None), ("id", None))
        )
        yield from map(RawRecord, row_numbers, authors, texts, ids, strict=True)


def _convert_results(
    entry: dict[str, Any], made_by: str, read_blob: BlobReader
) -> Iterator[EarlierResult]:
    items = entry["value"] if entry["type"] == "list" else [entry]
    for position, item in enumerate(items, start=1):
        name, fields = entry["kind"], item["value"]
        if item["type"] == "DataFrame":
            sentence, fields = "", read_parquet_rows(read_blob(fields, "a table of results"))
        elif item["type"] == "Evaluation":
            sentence = _format_evaluation(fields)
        elif item["type"] == "Verification":
            sentence = _format_verification(fields)
        else:
            sentence = fields.get("answer", fields)["sentence"]
        if name == "answers":
            name = f"answer for questioned text {position} of {len(items)}"
        yield EarlierResult.from_fields(made_by, name, sentence, fields)


def _format_evaluation(fields: dict[str, Any]) -> str:
    labels, predictions = fields["labels"], fields["predictions"]
    pairs = zip(labels, predictions, strict=True)
    correct_count = sum(label == prediction for label, prediction in pairs)
    sentence = (
        f"{fields['method']} is right on {correct_count / len(labels):.1%} of {len(labels):,} "
        f"held-out texts; always naming the largest class gives "
        f"{max(Counter(labels).values()) / len(labels):.1%}."
    )
    if abstention_count := predictions.count(None):
        sentence += f" It answers {1 - abstention_count / len(labels):.1%}."
    return sentence


def _format_verification(fields: dict[str, Any]) -> str:
    if (log10_lr := fields["log10_lr"]) is None:
        return f"No likelihood ratio is given. {fields['reason']}"
    supported, alternative = fields["same_proposition"], fields["different_proposition"]
    ratio = float(f"{10 ** abs(log10_lr):.2g}")
    support = next((phrase for min_ratio, phrase in _VERBAL_SCALE if ratio >= min_ratio), None)
    if support is None:
        return (
            "The style gives no support either way. "
            f"It is about as likely if {supported} as if {alternative}."
        )
    if log10_lr < 0:
        supported, alternative = alternative, supported
    return (
        f"The style gives {support} for the proposition that {supported}. It is about "
        f"{ratio:,g} times as likely if that is so as if {alternative}."
    )
