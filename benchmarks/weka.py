"""nonstd's C4.5, Bayes network and neural network against Weka's, on the same features and folds.

Requires Java and Weka: Debian's package `weka`, or the path of weka.jar in WEKA_JAR.
"""

import os
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np

from benchmarks.corpora import FOUR_LANGUAGES, load_blog_groups, load_learners
from benchmarks.harness import print_table, run_benchmark
from nonstd.evaluation.cross_validation import cross_validate
from nonstd.evaluation.splitters import CrossValidationDataset
from nonstd.models.base import TextClassifier
from nonstd.models.baselines.c45 import C45Tree
from nonstd.models.baselines.guo_qi import BasicBayesNet, BasicMlp
from nonstd.models.baselines.tofighi import StyleC45

J48 = ["weka.classifiers.trees.J48"]
TAN = ["weka.classifiers.bayes.BayesNet", "-D", "-Q", "weka.classifiers.bayes.net.search.local.TAN"]
MLP = ["weka.classifiers.functions.MultilayerPerceptron", "-L", "0.3", "-M", "0.2", "-N", "500"]


class WekaLearner:
    """A Weka class name and options. `predict_proba` trains and predicts in one Java process."""

    def __init__(self, command: list[str]) -> None:
        self.command = command

    def fit(self, features: np.ndarray, codes: np.ndarray) -> Self:
        self.features_, self.codes_ = features, codes
        return self

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        """Return Weka's predictions, one-hot encoded."""
        class_count = self.codes_.max() + 1
        with TemporaryDirectory() as directory:
            train_path, test_path = Path(directory, "train.arff"), Path(directory, "test.arff")
            _write_arff(train_path, self.features_, self.codes_, class_count)
            _write_arff(test_path, features, np.zeros(len(features)), class_count)
            jar_path = os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")
            class_name, *options = self.command
            files = ["-t", str(train_path), "-T", str(test_path), "-p", "0"]
            java = [
                "java",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                jar_path,
                class_name,
                *files,
                *options,
            ]
            output = subprocess.run(java, capture_output=True, text=True, check=True).stdout
        # Fields of a prediction line: number, actual "1:0", predicted "3:2", error, probability.
        lines = [line.split() for line in output.splitlines() if line.count(":") == 2]
        return np.eye(class_count)[[int(fields[2].split(":")[1]) for fields in lines]]


def compare_on_blogs(data_directory: Path) -> None:
    datasets = [
        CrossValidationDataset.from_texts(group["text"], group["author"], shuffle=True)
        for group in load_blog_groups(data_directory, 6, 10)
    ]
    tree = _replace_learner(BasicBayesNet, C45Tree)
    print_table(
        [
            _compare_with_weka("C4.5 / J48, 18 statistics", datasets, tree, J48),
            _compare_with_weka("TAN, 18 statistics", datasets, BasicBayesNet(), TAN),
            _compare_with_weka("Neural network, 18 statistics", datasets, BasicMlp(), MLP),
        ]
    )


def compare_on_native_language(data_directory: Path) -> None:
    learners = load_learners(data_directory, FOUR_LANGUAGES)
    texts, languages = learners["text"], learners["native_language"]
    dataset = CrossValidationDataset.from_texts(texts, languages, shuffle=True)
    title = "C4.5 / J48, style and content features"
    print_table([_compare_with_weka(title, [dataset], StyleC45(), J48)])


def _write_arff(path: Path, features: np.ndarray, codes: np.ndarray, class_count: int) -> None:
    header = [
        "@relation texts",
        *(f"@attribute f{column} numeric" for column in range(features.shape[1])),
        f"@attribute class {{{','.join(map(str, range(class_count)))}}}",
        "@data",
    ]
    rows = np.column_stack([features, codes])
    np.savetxt(path, rows, "%.17g", ",", header="\n".join(header), comments="")


def _replace_learner(
    classifier_type: type[TextClassifier], build_learner: Callable[[], object]
) -> TextClassifier:
    """Return a classifier with the features of `classifier_type` and another learner."""
    namespace = {"_build_learner": lambda _self: build_learner()}
    return type(f"Other{classifier_type.__name__}", (classifier_type,), namespace)()


def _compare_with_weka(
    title: str,
    datasets: Iterable[CrossValidationDataset],
    model: TextClassifier,
    command: list[str],
) -> dict[str, str]:
    weka_model = _replace_learner(type(model), lambda: WekaLearner(command))
    pairs = [(cross_validate(d, model), cross_validate(d, weka_model)) for d in datasets]
    accuracy, weka_accuracy = np.mean([(a.accuracy, b.accuracy) for a, b in pairs], axis=0)
    agreement = np.mean([np.mean(np.array(a.predictions) == b.predictions) for a, b in pairs])
    return {
        "Learner and features": title,
        "Ours": f"{accuracy:.1%}",
        "Weka": f"{weka_accuracy:.1%}",
        "Difference, points": f"{100 * (accuracy - weka_accuracy):+.1f}",
        "Same prediction": f"{agreement:.1%}",
    }


if __name__ == "__main__":
    run_benchmark(__doc__, {"blogs": compare_on_blogs, "languages": compare_on_native_language})
