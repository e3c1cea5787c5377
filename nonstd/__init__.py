"""Tell who wrote informal English from the way they break its rules."""

lazy from nonstd.corpus.corpus import Corpus
lazy from nonstd.corpus.loading import read
lazy from nonstd.detection.scanner import scan
lazy from nonstd.detection.settings import Settings
lazy from nonstd.errors import InputError
lazy from nonstd.evaluation.cross_validation import evaluate
lazy from nonstd.evaluation.metrics import scorer
lazy from nonstd.models.registry import classifier
lazy from nonstd.similarity.measures import m_similarity
lazy from nonstd.tasks.attribution.pipeline import attribute, examine
lazy from nonstd.tasks.clustering.pipeline import cluster
lazy from nonstd.tasks.linking.pipeline import link
lazy from nonstd.tasks.segmentation import segment
lazy from nonstd.tasks.verification.verifier import Verifier

__version__ = "0.4.0"
__all__ = [
    "Corpus",
    "InputError",
    "Settings",
    "Verifier",
    "attribute",
    "classifier",
    "cluster",
    "evaluate",
    "examine",
    "link",
    "m_similarity",
    "read",
    "scan",
    "scorer",
    "segment",
]
