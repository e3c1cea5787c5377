"""docs/api.md is up to date, and every public name is fully documented."""

import inspect
import re
from annotationlib import Format
from enum import Enum

import pytest

from scripts.build_api_reference import (
    OUTPUT_PATH,
    build_api_reference,
    find_result_types,
    load_public_objects,
    parse_docstring,
    parse_entries,
)

pytestmark = pytest.mark.slow


def find_missing_documentation(obj):
    """Return the required sections and the parameters that the docstring of `obj` lacks."""
    sections = parse_docstring(obj)
    missing = [] if sections[""] else ["description"]
    # A class that is created by a factory method has its example there.
    factories = [member for member in vars(obj).values() if isinstance(member, classmethod)]
    if not any(">>>" in parse_docstring(owner).get("Examples", "") for owner in (obj, *factories)):
        missing.append("Examples")
    if inspect.isclass(obj) and issubclass(obj, Exception):
        return missing
    signature = inspect.signature(obj, annotation_format=Format.STRING)
    returns_value = inspect.isfunction(obj) and signature.return_annotation != "None"
    if returns_value and not sections.keys() & {"Returns", "Yields"}:
        missing.append("Returns")
    entries = parse_entries(sections.get("Parameters") or sections.get("Attributes", ""))
    documented = {name for term, _ in entries for name in re.findall(r"\w+", term.split(":")[0])}
    return missing + [
        f"parameter {name}" for name in signature.parameters if name not in documented
    ]


def test_api_reference_is_up_to_date():
    is_current = OUTPUT_PATH.read_text("utf-8") == build_api_reference()
    assert is_current, "docs/api.md is outdated; run `python -m scripts.build_api_reference`"


def test_public_names_document_parameters_returns_and_an_example():
    missing = {name: find_missing_documentation(obj) for name, obj in load_public_objects().items()}
    assert {name: sections for name, sections in missing.items() if sections} == {}


def test_result_types_are_discovered_and_have_docstrings():
    result_types = find_result_types(load_public_objects().values())
    assert {"Answer", "Mark", "VerificationResult"} <= {cls.__name__ for cls in result_types}
    # A dataclass without a docstring gets its signature as one. Enums list their members.
    undocumented = [
        cls.__name__
        for cls in result_types
        if not issubclass(cls, Enum)
        if not cls.__doc__ or cls.__doc__.startswith(f"{cls.__name__}(")
    ]
    assert undocumented == []


def test_missing_sections_and_parameters_are_detected():
    def add_numbers(a, b, c):
        """Add three numbers.

        Parameters
        ----------
        a, b : int
            Added to c.
        """

    assert find_missing_documentation(add_numbers) == ["Examples", "Returns", "parameter c"]
