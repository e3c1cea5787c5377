"""Loaders of the public corpora. docs/benchmarks.md lists their files and credits."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

FOUR_LANGUAGES = ("German", "Turkish", "French", "Korean")
_MIN_LEARNERS_PER_LANGUAGE = 60


def load_table(data_directory: Path, name: str) -> pd.DataFrame:
    return pd.read_parquet(data_directory / f"{name}.parquet")


def load_blog_groups(
    data_directory: Path, author_count: int, max_groups: int | None = None
) -> Iterator[pd.DataFrame]:
    """Yield the posts of each of the first `max_groups` groups of `author_count` bloggers."""
    posts = load_table(data_directory, "blog-groups")
    names = sorted(name for name in posts["group"].unique() if name.startswith(f"{author_count}-"))
    for name in names[:max_groups]:
        yield posts[posts["group"] == name].reset_index(drop=True)


def load_learners(data_directory: Path, languages: tuple[str, ...] | None = None) -> pd.DataFrame:
    """Return one row per learner, answers concatenated. The default is every common language."""
    learners = (
        load_table(data_directory, "fce")
        .groupby("author", as_index=False)
        .agg(text=("text", "\n\n".join), native_language=("native_language", "first"))
    )
    counts = learners["native_language"].value_counts()
    selected = languages or counts.index[counts >= _MIN_LEARNERS_PER_LANGUAGE]
    return learners[learners["native_language"].isin(selected)].reset_index(drop=True)


def group_texts_by_author(frame: pd.DataFrame, min_texts: int = 1) -> list[list[str]]:
    """Return the texts of each author with at least `min_texts`, in their original order."""
    groups = (texts.tolist() for _, texts in frame.groupby("author")["text"])
    return [texts for texts in groups if len(texts) >= min_texts]


def write_sized_corpora(data_directory: Path, output_directory: Path) -> dict[str, str]:
    """Write corpora of increasing size, and map their titles to their paths."""
    posts = load_table(data_directory, "blog-large")
    tables = {
        "6 bloggers": next(load_blog_groups(data_directory, 6)),
        "SMS": load_table(data_directory, "sms"),
        "1.2 M words": posts[posts["author"].isin(posts["author"].unique()[::10])],
        "11.9 M words": posts,
    }
    paths = {name: str(output_directory / f"{name}.parquet") for name in tables}
    for name, table in tables.items():
        table.to_parquet(paths[name])
    return {"Demo": "demo"} | paths
