"""Training time, and the trained model's open-set error rates, by population size."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.attribution import build_protocols, run_problems, summarize_outcomes
from benchmarks.corpora import load_table
from benchmarks.harness import measure_seconds, print_table, run_benchmark
from nonstd.training.steps import train_model

AUTHOR_COUNTS = (40, 160, 640)


def compare_population_sizes(data_directory: Path) -> None:
    """Train on random bloggers of the population, and attribute other bloggers' later posts."""
    posts = load_table(data_directory, "population/blogs")
    authors = np.random.default_rng(1).permutation(posts["author"].unique().tolist())
    rows, durations = [], []
    for author_count in AUTHOR_COUNTS:
        with tempfile.TemporaryDirectory() as directory:
            (population := Path(directory, "population")).mkdir()
            sample = posts[posts["author"].isin(authors[:author_count])]
            sample.to_parquet(population / "blogs.parquet")
            durations.append(
                measure_seconds(partial(train_model, population, Path(directory, "model")))
            )
            outcomes = run_problems(build_protocols(data_directory)["6 bloggers, later posts"]())
            timing = {"Time": f"{durations[-1]:.0f} s ({durations[-1] / durations[0]:.1f} times)"}
            rows.append(
                summarize_outcomes(f"Trained on {author_count} bloggers", outcomes) | timing
            )
    print_table(rows)


if __name__ == "__main__":
    run_benchmark(__doc__, {"sizes": compare_population_sizes})
