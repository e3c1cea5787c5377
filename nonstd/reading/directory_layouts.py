"""What a directory layout implies about its files: authors, labels and files to exclude.

The layouts are one directory per author, those of stylo and of the PAN shared tasks, and the
multi-file exports of chat platforms.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from nonstd.reading.sources import InputFile
lazy from nonstd.reading.formats.platform_exports import read_slack_names, read_x_names

_QUESTIONED_NAME = re.compile(
    r"(questioned|unknown|disputed|anonymous)([ _-]?(texts?|authors?))?|(secondary|test)_set", re.I
)
_KNOWN_NAME = re.compile(
    r"known([ _-]?(texts?|authors?))?|authors|candidates|suspects|(c50)?(train(ing)?|test)"
    r"|(primary|reference|training)_set",
    re.I,
)
# The R package stylo stores Author_title.txt in these directories.
_STYLO_DIRECTORY = re.compile(r"corpus|(primary|secondary|reference|training|test)_set")
_DATE_NAME = re.compile(r"(19[89]|20[0-3])\d([ ._-](\d\d?|Q[1-4]))*")
_CALENDAR_NAME = re.compile(
    rf"{_DATE_NAME.pattern}|\d\d?|Q[1-4]"
    r"|(\d\d?\W+)?(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
    r"(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
)
_NAME_SEPARATOR = re.compile(r"\s*[_,]\s*|\s+-\s+")
_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini"}


def is_hidden_path(path: PurePosixPath) -> bool:
    return any(part.startswith((".", "~$")) or part.lower() in _SYSTEM_NAMES for part in path.parts)


def strip_wrapper_directories(
    paths: Iterable[PurePosixPath], keep_author: bool = True
) -> list[PurePosixPath]:
    """Strip outer directories that contain all others: "case" from "case/ann/a", "case/bob/b".

    This is applied once per supplied directory or archive, so that files loaded later cannot
    change an author. With `keep_author`, "Frank/2023/a" and "Frank/2024/b" keep "Frank".
    """
    split_paths = [path.parts for path in paths]
    while True:
        visible = [parts for parts in split_paths if not is_hidden_path(PurePosixPath(*parts))]
        roots = {parts[0] for parts in visible if len(parts) > 1}
        if (
            len(roots) != 1
            or max(map(len, visible)) < 3
            or _QUESTIONED_NAME.fullmatch(min(roots))
            or (keep_author and _has_only_date_directories([parts[1:] for parts in visible]))
        ):
            return [PurePosixPath(*parts) for parts in split_paths]
        split_paths = [
            parts[1:] if len(parts) > 1 and parts[0] in roots else parts for parts in split_paths
        ]


def is_root_name_needed(root_name: str, paths: list[PurePosixPath]) -> bool:
    """Return whether the name of the supplied directory determines the authors of `paths`."""
    visible = [path.parts for path in paths if not is_hidden_path(path)]
    if any(len(parts) > 1 for parts in visible):
        return _has_only_date_directories(visible)
    return bool(_STYLO_DIRECTORY.fullmatch(root_name)) and (
        root_name != "corpus" or _has_stylo_names(paths)
    )


def assign_authors(files: list[InputFile]) -> list[InputFile]:
    """Set each file's default author from its options, its directories or its name."""
    stylo_candidates = defaultdict(list)
    for file in files:
        if _STYLO_DIRECTORY.fullmatch(file.path.parent.name):
            stylo_candidates[file.path.parent].append(file.path)
    stylo_directories = {
        directory
        for directory, paths in stylo_candidates.items()
        if directory.name != "corpus" or _has_stylo_names(paths)
    }
    # "2001" is a year only if its siblings are dates too; otherwise it may be a student number.
    children = defaultdict(set)
    for file in files:
        for level, name in enumerate(() if file.exclusion_reason else _get_directories(file)):
            children[_get_directories(file)[:level]].add(name)
    date_parents = {parent for parent, names in children.items() if _are_date_names(names)}
    return [
        _assign_author(file, file.path.parent in stylo_directories, date_parents) for file in files
    ]


def list_author_options(file: InputFile) -> dict[str, tuple[str, str]]:
    """Map every valid `author_from` value for `file` to its label and the resulting author."""
    stem = file.path.stem
    options = {"name": ("The file's name", stem)}
    parts = _NAME_SEPARATOR.split(stem)
    parts = list(filter(None, parts if len(parts) > 1 else re.split(r"[\s.-]+", stem)))
    for number, part in enumerate(parts if len(parts) > 1 else (), start=1):
        options[f"name {number}"] = (f"Part {number} of the file's name", part)
    for level, directory in enumerate(reversed(_get_directories(file)), start=1):
        label = "The folder that it is in" if level == 1 else f"The folder {level} levels up"
        options[f"folder {level}"] = (label, directory)
    return options


def _assign_author(
    file: InputFile, is_stylo: bool, date_parents: set[tuple[str, ...]]
) -> InputFile:
    """By default the author is the outermost directory that is not a role such as "known"."""
    directories, options, warning = file.path.parts[:-1], file.options, None
    author = next((name for name in directories if not _KNOWN_NAME.fullmatch(name)), None)
    if is_stylo and "_" in file.path.stem:
        author = file.path.stem.partition("_")[0]
    elif directories and (nearest_name := _find_author_near_dates(file, date_parents)):
        author = nearest_name
        warning = f'Its folder is named like a date, so "{author}" is taken as the author.'
    if options.author_from not in (None, "sheet"):
        author_options = list_author_options(file)
        author_options.setdefault("name 1", author_options["name"])
        author = author_options.get(options.author_from or "", ("", None))[1]
        warning = None if author else f'It has no "{options.author_from}" to take an author from.'
    if any(_QUESTIONED_NAME.fullmatch(name) for name in [*directories, file.path.stem]):
        author = warning = None
    if any(map(_QUESTIONED_NAME.fullmatch, directories)) and not options.author:
        options = replace(options, questioned=True)
    warning = None if options.author else warning
    return replace(file, options=options, author=options.author or author, author_warning=warning)


def _get_directories(file: InputFile) -> tuple[str, ...]:
    """Return the ancestors of `file`, outermost first. A zip archive counts as a directory."""
    return tuple(re.sub(r"(?i)\.zip$", "", name) for name in file.name.split("/")[:-1])


def _find_author_near_dates(file: InputFile, date_parents: set[tuple[str, ...]]) -> str | None:
    """If the outermost directories are dates, return the first name below them, else above."""
    directories = _get_directories(file)
    level = len(directories) - len(file.path.parts) + 1
    if directories[:level] not in date_parents:
        return None
    for name in [*directories[level:], *reversed(directories[:level])]:
        if not _CALENDAR_NAME.fullmatch(name) and not _KNOWN_NAME.fullmatch(name):
            return name
    return None


def _has_only_date_directories(split_paths: list[tuple[str, ...]]) -> bool:
    """Return whether all directories are years, with only months and days below them."""
    parents = [parts[:-1] for parts in split_paths if len(parts) > 1]
    is_calendar = all(_CALENDAR_NAME.fullmatch(name) for parts in parents for name in parts)
    return bool(parents) and is_calendar and _are_date_names(parts[0] for parts in parents)


def _are_date_names(names: Iterable[str]) -> bool:
    return all(map(_DATE_NAME.fullmatch, names))


def _has_stylo_names(paths: list[PurePosixPath]) -> bool:
    stems = [path.stem for path in paths if not is_hidden_path(path)]
    authors = {stem.partition("_")[0] for stem in stems}
    return all("_" in stem for stem in stems) and len(authors) > 1 and not min(authors).isdigit()


_PAN_TEXT_NAME = re.compile(r"(un)?known\d*\.txt", re.I)
_PAN_METADATA_NAMES = {
    "truth.txt",
    "truth.json",
    "contents.json",
    "collection-info.json",
    "problem-info.json",
    "fandom-info.json",
    "ground-truth.json",
    "meta-file.json",
}


def assign_pan_labels(files: list[InputFile]) -> list[InputFile]:
    """In a PAN corpus, set the authors, the label `problem` and, for unknown texts, `truth`.

    Verification: EE001/known01.txt, EE001/unknown.txt and truth.txt.
    Attribution: problem00001/candidate00001/known00001.txt, problem00001/unknown/unknown00001.txt
    and problem00001/ground-truth.json.
    """
    if not any(re.fullmatch(r"known\d+\.txt", file.path.name, re.I) for file in files):
        return files
    truth = {path: answer for file in files for path, answer in _read_pan_truth(file).items()}
    return [file if file.exclusion_reason else _label_pan_file(file, truth) for file in files]


def _label_pan_file(file: InputFile, truth: dict[PurePosixPath, str]) -> InputFile:
    if file.path.name in _PAN_METADATA_NAMES:
        return replace(file, exclusion_reason="It describes a PAN corpus and holds no texts.")
    if not (match := _PAN_TEXT_NAME.fullmatch(file.path.name)):
        return file
    parent = file.path.parent
    problem = parent.parent if re.fullmatch(r"candidate\d+|unknown", parent.name) else parent
    labels = {"problem": problem.name} if problem.name else {}
    if not match[1]:
        author = str(parent) if parent.name else "known"
        return replace(file, author=file.options.author or author, labels=labels)
    if answer := truth.get(file.path):
        labels["truth"] = answer
    return replace(file, author=None, labels=labels)


def _read_pan_truth(file: InputFile) -> dict[PurePosixPath, str]:
    """Map the paths of unknown texts to their ground truth, if `file` is a truth file."""
    parent = file.path.parent
    with suppress(Exception):  # the ground truth is optional: the texts are read without it
        if file.path.name == "truth.txt":
            rows = [line.split() for line in file.read_text().splitlines() if line.strip()]
            return {parent / problem / "unknown.txt": answer for problem, answer in rows}
        if file.path.name == "ground-truth.json":
            (rows,) = json.loads(file.read_text()).values()
            return {
                parent / "unknown" / row["unknown-text"]: str(parent / row["true-author"])
                for row in rows
            }
    return {}


@dataclass(frozen=True)
class _ExportLayout:
    """A platform's multi-file export. The path patterns are relative to its root directory."""

    title: str
    marker_path: str  # a file that every such export has
    excluded_paths: str  # the files that contain no messages
    read_names: Callable[[InputFile], dict[str, str]] | None = None  # from the marker file
    marker_prefix: str = ""  # required start of the marker file, if its name is a common one


# The lambdas defer the lazy import of the readers until an export is detected.
_EXPORT_LAYOUTS = (
    _ExportLayout(
        "Slack",
        r"(org_)?users\.json",
        r"((org_)?users|channels|groups|dms|mpims|integration_logs|canvases|lists|content_flags"
        r"|file_conversations|huddle_transcripts)\.json|__uploads/.*|[^/]+/(attachments/.*"
        r"|canvas_in_the_conversation\.json)",
        lambda file: read_slack_names(file),
    ),
    _ExportLayout(
        "X",
        r"data/account\.js",
        r"Your archive\.html|assets/.*|data/(?!((deleted-|community-|note-)?tweets?"
        r"|direct-messages?(-group)?)(-part\d+)?\.js$).*",
        lambda file: read_x_names(file),
    ),
    _ExportLayout(
        "X",
        r"account\.js",
        r"(?!.*(tweet|direct-message))[^/]*\.js|.*-headers\.js",
        lambda file: read_x_names(file),
    ),
    _ExportLayout(
        "Meta",
        r"(your_\w+_activity/)?messages/(inbox|e2ee_cutover)/[^/]+/message_1\.(json|html)",
        r"(start_here|index)\.html|(?!.*/message_\d+\.(json|html)$)(your_\w+_activity|messages|files"
        r"|media|connections|preferences|\w+_information|apps_and_websites\w*)/.*",
    ),
    _ExportLayout(
        "Signal",
        r"[^/]+/(chat|index)\.md",
        r"style\.css|[^/]+/(data\.json|index\.html|media/.*)",
        marker_prefix=r"\[\d{4}-\d\d-\d\d,? \d\d:",
    ),
    _ExportLayout("iMessage", r"orphaned\.(txt|html)", r"attachments/.*"),
)
_MARKER_PATTERNS = [
    (re.compile(rf"(?P<root>(.*?/)??)({layout.marker_path})"), layout) for layout in _EXPORT_LAYOUTS
]
# A fast prefilter on file names for `_MARKER_PATTERNS`.
_MARKER_NAME = re.compile(r"users\.json|account\.js|message_1\.|(chat|index)\.md|orphaned\.")
# Pairs of patterns: the name of a chat file, and a reference to an attachment in its content.
_ATTACHMENT_PATTERNS = [
    (re.compile(name), re.compile(reference, re.M))
    for name, reference in [
        (r"(?i)_chat\.txt|.*whatsapp.*\.txt", r": \u200e?([^:<>\n]+\.\w{2,5})(?:>| \([^()\n]+\))$"),
        (r"result\.json", r'"(?:file|photo|thumbnail)": "([^"\n]+)"'),
        (r"messages\d*\.html", r'<a class="(?:media|photo_wrap) [^"]*" href="([^"\n]+)"'),
    ]
]


def annotate_exports(files: list[InputFile]) -> list[InputFile]:
    """Exclude the attachments and metadata of exports, and give the rest their account names."""
    if len(files) == 1:
        return files
    attachments = {name for file in files for name in _find_attachments(file)}
    reason = "It was attached to a chat. Load it by itself to have it read."
    files = [
        replace(file, exclusion_reason=reason) if file.name in attachments else file
        for file in files
    ]
    for (root, layout), account_names in _find_exports(files).items():
        reason = f"It is a part of a {layout.title} export that holds no messages."
        for index, file in enumerate(files):
            if file.name.startswith(root) and not file.exclusion_reason:
                if re.fullmatch(layout.excluded_paths, file.name.removeprefix(root)):
                    files[index] = replace(file, exclusion_reason=reason, error=None)
                elif account_names:
                    files[index] = replace(file, account_names=account_names)
    return files


def _find_exports(files: list[InputFile]) -> dict[tuple[str, _ExportLayout], dict[str, str]]:
    """Map the root directory and layout of every export to its account names."""
    exports: dict[tuple[str, _ExportLayout], dict[str, str]] = {}
    for file in (file for file in files if _MARKER_NAME.search(file.path.name)):
        for pattern, layout in _MARKER_PATTERNS:
            if match := pattern.fullmatch(file.name):
                with suppress(Exception):  # an unrelated file with the same name
                    names = layout.read_names(file) if layout.read_names else {}
                    is_valid = names or not layout.read_names
                    if is_valid and re.match(layout.marker_prefix, file.read_head()):
                        exports.setdefault((match["root"], layout), names)
                break
    return exports


def _find_attachments(file: InputFile) -> Iterator[str]:
    for name_pattern, reference_pattern in _ATTACHMENT_PATTERNS:
        if name_pattern.fullmatch(file.path.name):
            with suppress(Exception):  # the file's reader reports the error later
                directory = file.name.removesuffix(file.path.name)
                references = reference_pattern.findall(file.read_text())
                yield from (directory + reference for reference in references)
