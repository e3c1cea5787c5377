"""Generate docs/api.md from the signatures and NumPy-style docstrings of the public names.

Run `python -m scripts.build_api_reference` after changing one of them.
"""

import dataclasses
import inspect
import re
import textwrap
import typing
from annotationlib import Format, get_annotations
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import nonstd

OUTPUT_PATH = Path(__file__).parents[1] / "docs" / "api.md"
PUBLIC_NAMES = {
    "nonstd": nonstd.__all__,
    "nonstd.case.case": ["demo_case"],
    "nonstd.case.file": ["SavedCase", "read_case", "write_case"],
    "nonstd.case.material": ["Material"],
    "nonstd.corpus.checks": ["check_corpus"],
    "nonstd.corpus.edits": ["Edits"],
    "nonstd.corpus.loading": ["read_in_parts"],
    "nonstd.features.choices": ["choice_table", "spelling_choices"],
    "nonstd.features.concordance": ["find_uses"],
    "nonstd.features.keyness": ["key_words"],
    "nonstd.features.profiles": ["category_rates", "distinctive_words"],
    "nonstd.features.statistics": ["corpus_statistics"],
    "nonstd.models.base": ["TextClassifier"],
    "nonstd.presentation.charts.words": ["ranked_bars"],
    "nonstd.presentation.figures.export": ["figure_file"],
    "nonstd.reading.limits": ["Limits"],
    "nonstd.similarity.neighbours": ["Comparison"],
    "nonstd.similarity.pairs": ["alike_pairs"],
}
_HEADER = """# API reference

Generated from the docstrings by `python -m scripts.build_api_reference`. Do not edit it by hand.
"""
_LINE_LENGTH, _MAX_DEFAULT_LENGTH = 100, 60
_SECTION_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_LIST_SECTIONS = ("Parameters", "Attributes", "Returns", "Yields", "Raises")


def load_public_objects() -> dict[str, Any]:
    """Map each qualified public name to its function or class."""
    return {
        f"{module_name}.{name}": getattr(import_module(module_name), name)
        for module_name, names in PUBLIC_NAMES.items()
        for name in names
    }


def find_result_types(public_objects: Iterable[Any]) -> list[type]:
    """Return the other nonstd classes that public functions return, and those in their fields."""
    public_objects = list(public_objects)
    functions = [*filter(inspect.isfunction, public_objects), nonstd.Verifier.verify]
    pending = [_get_type_hints(function).get("return") for function in functions]
    result_types = set()
    while pending:
        annotation = pending.pop()
        pending += typing.get_args(annotation)
        is_class = inspect.isclass(annotation) and _is_in_package(annotation)
        if is_class and annotation not in result_types and annotation not in public_objects:
            result_types.add(annotation)
            pending += [_get_type_hints(annotation).get(name) for name in _get_fields(annotation)]
    return sorted(result_types, key=lambda cls: (cls.__name__, cls.__module__))


def parse_docstring(obj: Any) -> dict[str, str]:
    """Map each section's heading to its body. The description has the key ""."""
    description, *parts = _SECTION_HEADING.split(inspect.cleandoc(obj.__doc__ or ""))
    sections = {"": description} | dict(zip(parts[::2], parts[1::2], strict=True))
    return {heading: body.strip("\n") for heading, body in sections.items()}


def parse_entries(section: str) -> list[tuple[str, str]]:
    """Split a list section into (unindented term, indented description on one line)."""
    entries = (entry.partition("\n") for entry in re.split(r"\n+(?=\S)", section) if entry)
    return [(term, " ".join(description.split())) for term, _, description in entries]


def build_api_reference() -> str:
    public_objects = load_public_objects()
    blocks: list[str] = [_HEADER.strip()]
    for module_name, names in PUBLIC_NAMES.items():
        blocks.append(f"## `{module_name}`")
        for name in names:
            obj = public_objects[f"{module_name}.{name}"]
            blocks += [f"### `{name}`", *_render_object(obj, show_signature=True)]
    blocks.append("## Result types")
    for cls in find_result_types(public_objects.values()):
        blocks += [f"### `{cls.__name__}`", *_render_object(cls, show_signature=False)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _render_object(obj: Any, show_signature: bool) -> Iterator[str]:
    """Yield the Markdown blocks of one function or class."""
    is_class = inspect.isclass(obj)
    if show_signature and not (is_class and issubclass(obj, Exception)):
        yield f"```py\n{_format_signature(obj)}\n```"
    sections = parse_docstring(obj)
    for heading, body in sections.items():
        yield f"**{heading}**" if heading else ""
        if heading in _LIST_SECTIONS:
            yield _render_list(parse_entries(body))
        else:
            yield f"```pycon\n{body}\n```" if heading == "Examples" else body
    if is_class and issubclass(obj, Enum):
        yield textwrap.fill(", ".join(f"`{member.name}`" for member in obj), _LINE_LENGTH)
    elif is_class:
        if not (show_signature or sections.keys() & {"Attributes", "Parameters"}):
            yield _render_list((f"{name}: {hint}", "") for name, hint in _get_fields(obj).items())
        yield from _render_members(obj)


def _render_members(cls: type) -> Iterator[str]:
    """List the public members that nonstd defines. Those with Parameters are rendered in full."""
    summaries, details = [], []
    for name, member in inspect.getmembers_static(cls):
        is_property = isinstance(member, property | cached_property)
        function = getattr(member, "fget", None) or getattr(member, "func", None)
        function = function or getattr(member, "__func__", member)
        if name.startswith("_") or not (inspect.isfunction(function) and _is_in_package(function)):
            continue
        sections = parse_docstring(function)
        if "Parameters" in sections:
            details += [f"#### `{cls.__name__}.{name}`", *_render_object(function, True)]
        else:
            term = name if is_property else _format_signature(function, show_annotations=False)
            summaries.append((term, " ".join(sections[""].split("\n\n")[0].split())))
    if summaries:
        yield from ("**Methods and properties**", _render_list(summaries))
    yield from details


def _format_signature(obj: Any, show_annotations: bool = True) -> str:
    """Format a call of `obj` without `self`. Long defaults and default factories become `...`."""
    signature = inspect.signature(obj, annotation_format=Format.STRING)
    # A dataclass's generated __init__ has no annotation source, but its fields do.
    fields, parameters = _get_fields(obj), []
    for name, parameter in signature.parameters.items():
        annotation = fields.get(name, parameter.annotation) if show_annotations else parameter.empty
        default = parameter.default
        if len(repr(default)) > _MAX_DEFAULT_LENGTH or repr(default) == "<factory>":
            default = ...
        if name not in ("self", "cls"):
            parameters.append(parameter.replace(annotation=annotation, default=default))
    has_return = show_annotations and not inspect.isclass(obj)
    suffix = f" -> {signature.return_annotation}" if has_return else ""
    max_width = _LINE_LENGTH - len(obj.__name__ + suffix) if show_annotations else None
    text = inspect.Signature(parameters).format(max_width=max_width, quote_annotation_strings=False)
    return obj.__name__ + text.replace("Ellipsis", "...") + suffix


def _render_list(entries: Iterable[tuple[str, str]]) -> str:
    lines = []
    for term, description in entries:
        line = f"- `{term}`" + f": {description}" * bool(description)
        lines += textwrap.wrap(line, _LINE_LENGTH, subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(lines)


def _get_fields(cls: type) -> dict[str, str]:
    """Map the public fields of a dataclass, including inherited ones, to their annotations."""
    if not dataclasses.is_dataclass(cls):
        return {}
    hints = _get_type_hints(cls, Format.STRING)
    return {
        field.name: hints[field.name] for field in dataclasses.fields(cls) if field.name[0] != "_"
    }


def _get_type_hints(obj: Any, annotation_format: Format = Format.FORWARDREF) -> dict[str, Any]:
    owners = reversed(obj.__mro__) if inspect.isclass(obj) else [obj]
    return {
        name: hint
        for owner in owners
        for name, hint in get_annotations(owner, format=annotation_format).items()
    }


def _is_in_package(obj: Any) -> bool:
    return obj.__module__.startswith("nonstd.")


if __name__ == "__main__":
    OUTPUT_PATH.write_text(build_api_reference(), encoding="utf-8")
