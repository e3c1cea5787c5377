"""The registry of methods, read by the pages, the command line and the docs.

Importing it loads no classifier.
"""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from nonstd.errors import InputError
lazy from nonstd.models.base import TextClassifier

DEFAULT_METHOD = "fusion"
STYLE_METHODS = ("style-svm", "style-bayes", "style-c45")


@dataclass(frozen=True)
class Method:
    """A registry entry.

    Attributes
    ----------
    name, title, description
        The identifier that `classifier` takes, and the text shown to users.
    constructor
        "module:Class" relative to `nonstd.models`, imported on first use.
    params
        Constructor arguments.
    max_texts, max_classes
        Limits on the training set, or None for no limit.
    """

    name: str
    title: str
    description: str
    constructor: str
    params: dict[str, Any] = field(default_factory=dict, hash=False)
    max_texts: int | None = None
    max_classes: int | None = None

    def build_classifier(self, **params: Any) -> TextClassifier:
        """Return an unfitted classifier. `params` override the entry's."""
        model = resolve_name(f"nonstd.models.{self.constructor}")(**self.params)
        return model.set_params(**params)

    def get_size_error(self, text_count: int, class_count: int) -> str | None:
        """Return a message if a training set of this size exceeds the method's limits."""
        for count, limit, unit in (
            (text_count, self.max_texts, "texts"),
            (class_count, self.max_classes, "authors or other classes"),
        ):
            if limit is not None and count > limit:
                return (
                    f"{self.name} can learn from at most {limit:,} {unit}, and there are "
                    f"{count:,}. Choose fewer authors, or use {DEFAULT_METHOD}."
                )
        return None


_METHOD_LIST = (
    Method(
        "fusion",
        "Fusion",
        "Weighs characters, words, shapes and marks together, and gives probabilities.",
        "fusion.classifier:FusionClassifier",
    ),
    Method(
        "delta",
        "Cosine Delta",
        "Compares how often the commonest words are used, in standard scores.",
        "delta:CosineDelta",
    ),
    Method(
        "knn-bayes",
        "Nearest neighbours by M",
        "The K known texts with the highest M vote (Guo and Qi).",
        "baselines.guo_qi:KnnBayes",
        max_texts=20_000,
    ),
    Method(
        "unification",
        "Unification, as published",
        "Merges each author's texts and picks the highest M (Guo and Qi).",
        "baselines.guo_qi:UnificationClassifier",
        {"balanced": False},
    ),
    Method(
        "unification-balanced",
        "Unification, balanced",
        "Unification with our form of M, which does not favour authors with few marks.",
        "baselines.guo_qi:UnificationClassifier",
        {"balanced": True},
    ),
    Method(
        "frequency",
        "Mark frequencies",
        "Bagged trees on how often each non-standard word occurs (Guo and Qi).",
        "baselines.guo_qi:MarkFrequencyBagging",
        max_texts=20_000,
        max_classes=200,
    ),
    Method(
        "basic-bayesnet",
        "Statistics, Bayes network",
        "A tree-augmented naive Bayes network on 18 basic statistics (Guo and Qi).",
        "baselines.guo_qi:BasicBayesNet",
        max_classes=1_000,
    ),
    Method(
        "basic-svm",
        "Statistics, SVM",
        "A polynomial-kernel support vector machine on 18 basic statistics (Guo and Qi).",
        "baselines.guo_qi:BasicSvm",
        max_texts=20_000,
        max_classes=200,
    ),
    Method(
        "basic-mlp",
        "Statistics, neural network",
        "A back-propagation network on 18 basic statistics (Guo and Qi).",
        "baselines.guo_qi:BasicMlp",
        max_texts=20_000,
        max_classes=100,
    ),
    Method(
        "basic-bagging",
        "Statistics, bagged trees",
        "Ten bagged decision trees on 18 basic statistics (Guo and Qi).",
        "baselines.guo_qi:BasicBagging",
        max_texts=50_000,
        max_classes=200,
    ),
    Method(
        "concatenated",
        "Statistics and marks joined",
        "Bagged trees on the basic statistics and the mark frequencies together (Guo and Qi).",
        "baselines.guo_qi:ConcatenatedBagging",
        max_texts=20_000,
        max_classes=200,
    ),
    Method(
        "cascade",
        "Cascade",
        "Unification where it can answer, otherwise bagged trees on the statistics (Guo and Qi).",
        "baselines.guo_qi:CascadeClassifier",
        max_texts=50_000,
        max_classes=200,
    ),
    Method(
        "style-svm",
        "Style, SVM",
        "A support vector machine on 386 style features and frequent phrases (Tofighi et al.).",
        "baselines.tofighi:StyleSvm",
        max_texts=5_000,
        max_classes=200,
    ),
    Method(
        "style-bayes",
        "Style, naive Bayes",
        "Multinomial naive Bayes on 386 style features and frequent phrases (Tofighi et al.).",
        "baselines.tofighi:StyleBayes",
        max_texts=5_000,
    ),
    Method(
        "style-c45",
        "Style, C4.5 tree",
        "A C4.5 decision tree on 386 style features and frequent phrases (Tofighi et al.).",
        "baselines.tofighi:StyleC45",
        max_texts=5_000,
        max_classes=200,
    ),
)
METHODS = {method.name: method for method in _METHOD_LIST}


def get_method(name: str) -> Method:
    """Return the entry called `name`, or raise InputError."""
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose one of: {', '.join(METHODS)}.")
    return METHODS[name]


def find_method(model: object) -> Method | None:
    """Return the entry that matches `model`, or None for an unregistered estimator."""
    constructor = f"{type(model).__module__}:{type(model).__name__}".removeprefix("nonstd.models.")
    for method in METHODS.values():
        if method.constructor == constructor and all(
            getattr(model, name) == value for name, value in method.params.items()
        ):
            return method
    return None


def check_training_size(model: object, text_count: int, class_count: int) -> None:
    """Raise InputError if a training set of this size exceeds the limits of `model`'s method."""
    method = find_method(model)
    if method and (message := method.get_size_error(text_count, class_count)):
        raise InputError(message)


def classifier(name: str, **params: Any) -> TextClassifier:
    """Create an unfitted scikit-learn classifier over strings.

    Parameters
    ----------
    name
        A key of `METHODS`, such as "fusion", "delta" or "cascade".
    **params
        Estimator parameters. Every method takes `settings`, `seed` and `prior`.

    Returns
    -------
    TextClassifier
        Its `predict` returns None where the method abstains or classes tie.

    Examples
    --------
    >>> model = classifier("unification").fit(["lol yes", "btw no"], ["ann", "bob"])
    >>> model.predict(["lol", "plain words"]).tolist()
    ['ann', None]
    """
    return get_method(name).build_classifier(**params)
