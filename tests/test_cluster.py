import joblib
import pytest
from distributed import Client, get_task_stream

import nonstd
from nonstd.detection.scanner import scan_to_frame
from nonstd.evaluation.experiments import sweep_author_count
from nonstd.evaluation.splitters import CrossValidationDataset


@pytest.mark.slow
def test_dask_cluster_gives_the_same_results_as_local_execution():
    demo = nonstd.read("demo").to_frame()
    texts, authors = demo["text"].tolist(), demo["author"].tolist()
    # Enough texts for the scan to use several blocks.
    repeated_texts = texts * 200

    def run_experiment():
        return list(
            sweep_author_count(
                CrossValidationDataset.from_texts(texts, authors, 2), ["unification"], 1, [2]
            )
        )

    expected = (
        scan_to_frame(repeated_texts),
        nonstd.evaluate(texts, authors, folds=3),
        run_experiment(),
    )
    cluster = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1"}
    with Client(dashboard_address=None, **cluster), joblib.parallel_config(backend="dask"):
        with get_task_stream() as scan_tasks:
            table = scan_to_frame(repeated_texts)
        with get_task_stream() as fold_tasks:
            result = nonstd.evaluate(texts, authors, folds=3)
        assert run_experiment() == expected[2]
    assert scan_tasks.data and fold_tasks.data
    assert table.equals(expected[0])
    assert result.predictions == expected[1].predictions
