"""The training population, its split into training and held-out authors, and their histories."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self
from zlib import crc32

import numpy as np
import pandas as pd

from nonstd.corpus.chunking import estimate_word_count
from nonstd.corpus.corpus import find_author_name_variants
from nonstd.corpus.loading import check_summary, read_sources
from nonstd.detection.arrays import lengths_to_bounds
from nonstd.errors import InputError
from nonstd.models.blocked_kfold import compute_relative_positions
from nonstd.reading import file_discovery

# The style model overfits its training authors, so calibrators are fitted on held-out ones.
_HELD_OUT_FRACTION, _MIN_HELD_OUT, _MAX_HELD_OUT = 0.15, 200, 1_200
_MIN_AUTHORS = 40
# With fewer held-out authors, further trials only repeat them, so the trial count is scaled down.
_FULL_TRIAL_AUTHORS = 1_000


@dataclass(frozen=True)
class Population:
    """For each domain, tables with the columns `author`, `text` and optionally `date`."""

    training: dict[str, pd.DataFrame]  # for the embedding
    held_out: dict[str, pd.DataFrame]  # other authors, for the feature weights and all calibrators

    @classmethod
    def from_directory(cls, directory: str | Path) -> Self:
        """Load each file or subdirectory as one domain, named after it."""
        if not Path(directory).is_dir():
            raise InputError(
                f"The population {directory} is not a directory; expected a directory with one "
                "table of authors and texts for each genre."
            )
        training, held_out = {}, {}
        for path in sorted(Path(directory).glob("[!.]*")):
            table = _load_table(path)
            is_held_out = table["author"].isin(_select_held_out(set(table["author"]), path))
            training[path.stem] = table[~is_held_out].reset_index(drop=True)
            held_out[path.stem] = table[is_held_out].reset_index(drop=True)
        if not training:
            raise InputError(
                f"The population directory {directory} is empty. Add a table of authors and texts."
            )
        return cls(training, held_out)

    def scale_trial_count(self, max_count: int, min_count: int) -> int:
        """Return a trial count in proportion to the held-out authors, within the two bounds."""
        author_count = sum(table["author"].nunique() for table in self.held_out.values())
        scaled = round(max_count * author_count / _FULL_TRIAL_AUTHORS)
        return min(max(scaled, min_count), max_count)

    def get_held_out_histories(self, min_texts: int = 1) -> list[AuthorHistories]:
        return [AuthorHistories.from_table(table, min_texts) for table in self.held_out.values()]


class AuthorHistories(list[list[str]]):
    """Each author's texts in chronological order. Do not modify it: its arrays are cached."""

    @classmethod
    def from_table(cls, table: pd.DataFrame, min_texts: int = 1) -> Self:
        """Sort the authors by name, and drop those with fewer than `min_texts` texts."""
        codes = pd.factorize(table["author"], sort=True)[0]
        order = np.lexsort((compute_relative_positions(codes, table.get("date")), codes))
        histories = np.split(table["text"].to_numpy()[order], np.bincount(codes).cumsum()[:-1])
        return cls(texts.tolist() for texts in histories if len(texts) >= min_texts)

    def take(self, authors: Iterable[int | np.integer]) -> AuthorHistories:
        return AuthorHistories(self[author] for author in authors)

    @cached_property
    def texts(self) -> list[str]:
        return [text for history in self for text in history]

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array(list(map(len, self)), dtype=int)

    @cached_property
    def bounds(self) -> np.ndarray:
        """Author i wrote `texts[bounds[i]:bounds[i + 1]]`."""
        return lengths_to_bounds(self.sizes)

    @cached_property
    def codes(self) -> np.ndarray:
        """The author of each of `texts`."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def word_counts(self) -> np.ndarray:
        """The estimated word count of each of `texts`."""
        return np.array(list(map(estimate_word_count, self.texts)), dtype=int)


def _load_table(path: Path) -> pd.DataFrame:
    result = read_sources(file_discovery.load_sources(path))
    check_summary(path, result.summary)
    known = result.corpus.known
    # Names such as "adam" and "Adam_" may be one person, who must not form an impostor pair.
    aliases = {name for names in find_author_name_variants(known) for name in sorted(names)[1:]}
    table = known.to_frame().filter(["author", "date", "text"])
    return table[~table["author"].isin(aliases)]


def _select_held_out(authors: set[str], path: Path) -> list[str]:
    """Select by the CRC-32 of the names, so that the order of the rows has no effect."""
    if len(authors) < _MIN_AUTHORS:
        raise InputError(
            f"{path} has {len(authors)} authors, but training needs at least {_MIN_AUTHORS} in "
            "each table. Add authors, or remove it from the population directory."
        )
    count = min(max(round(len(authors) * _HELD_OUT_FRACTION), _MIN_HELD_OUT), _MAX_HELD_OUT)
    ordered = sorted(authors, key=lambda author: (crc32(author.encode()), author))
    return ordered[: min(count, len(authors) // 2)]
