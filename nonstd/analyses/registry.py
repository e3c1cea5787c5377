"""The analyses by name."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

import nonstd
from nonstd.analyses.attribution import ATTRIBUTION
from nonstd.analyses.base import Analysis, StoredAnalysis
from nonstd.analyses.clustering import CLUSTERING
from nonstd.analyses.evaluation import EVALUATION
from nonstd.analyses.linking import LINKING
from nonstd.analyses.native_language import NATIVE_LANGUAGE
from nonstd.analyses.segmentation import SEGMENTATION
from nonstd.analyses.verification import VERIFICATION
from nonstd.case.material import Material
from nonstd.case.results import EarlierResult, SavedResult, decode_result
from nonstd.errors import InputError

ANALYSES: dict[str, Analysis] = {
    analysis.name: analysis
    for analysis in (
        ATTRIBUTION,
        VERIFICATION,
        CLUSTERING,
        LINKING,
        SEGMENTATION,
        NATIVE_LANGUAGE,
        EVALUATION,
    )
}


def get_analysis(name: str) -> Analysis:
    if name not in ANALYSES:
        raise InputError(f"There is no analysis {name!r}; expected one of {', '.join(ANALYSES)}.")
    return ANALYSES[name]


def run_analysis(name: str, material: Material, parameters: Any) -> StoredAnalysis:
    """Run an analysis on a case.

    Examples
    --------
    >>> from nonstd.analyses.attribution import AttributionParameters
    >>> from nonstd.case.case import demo_case
    >>> parameters = AttributionParameters((("ransom-note",),), "cascade", detail="answer")
    >>> stored = run_analysis("attribution", Material.of(demo_case()), parameters)
    >>> stored.result[0].text_ids
    ('ransom-note',)
    """
    analysis = get_analysis(name)
    fingerprint = analysis.compute_fingerprint(material, parameters)
    return StoredAnalysis(analysis, parameters, fingerprint, analysis.run(material, parameters))


def decode_saved_results(
    results: Iterable[SavedResult],
) -> tuple[list[tuple[SavedResult, Any]], list[EarlierResult]]:
    """Each saved result with its value, and as plain data those that do not fit their type.

    A result that belongs to no analysis is a table, such as a paper's experiment.
    """
    decoded, undecodable = [], []
    for saved in results:
        result_type = ANALYSES[saved.name].result_type if saved.name in ANALYSES else pd.DataFrame
        if (value := decode_result(saved.data, result_type)) is not None:
            decoded.append((saved, value))
        else:
            made_by = f"nonstd {nonstd.__version__}"
            undecodable += EarlierResult.from_encoded(saved.data, saved.name, made_by)
    return decoded, undecodable
