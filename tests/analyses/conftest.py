from dataclasses import replace

import pytest

from nonstd.analyses.attribution import AttributionParameters
from nonstd.analyses.base import split_questions
from nonstd.analyses.registry import run_analysis
from nonstd.case.case import demo_case
from nonstd.case.material import Material
from nonstd.case.report import ReportDetails
from nonstd.presentation.report.blocks import Heading, extract_text


@pytest.fixture(scope="session")
def demo_material():
    details = ReportDetails("2027/14", "Dr Example")
    return Material.of(replace(demo_case(), report=details, question="Who took Gerald?"))


@pytest.fixture(scope="session")
def demo_attribution(demo_material):
    parameters = AttributionParameters(split_questions(demo_material.questioned, pooled=False))
    return run_analysis("attribution", demo_material, parameters)


class Chapter(list):
    @property
    def text(self):
        return "\n".join(map(extract_text, self))


@pytest.fixture
def split_chapters():
    """A function from a document to its chapters by title. The title blocks are under ""."""

    def split_document(document):
        chapters = {"": (blocks := Chapter())}
        for block in document.blocks:
            if isinstance(block, Heading) and block.level == 1:
                chapters[block.text] = blocks = Chapter()
            else:
                blocks.append(block)
        return chapters

    return split_document
