"""Build the dictionaries in nonstd/data/words from Debian's `scowl` package.

sudo apt-get install scowl && python -m scripts.build_word_list
"""

import gzip
import shutil
from pathlib import Path

from nonstd.detection.tokenizer import fold_spelling

SCOWL_DIRECTORY = Path("/usr/share/dict/scowl")
NOTICE_PATH = Path("/usr/share/doc/scowl/copyright")
OUTPUT_DIRECTORY = Path(__file__).parent.parent / "nonstd" / "data" / "words"

NATIONAL_SPELLINGS = ("english", "american", "british", "british_z", "canadian", "australian")
# SCOWL's level-1 variants are as acceptable as the main spelling; higher levels rarely are.
STANDARD_SPELLINGS = (*NATIONAL_SPELLINGS, "variant_1", "british_variant_1")
NAME_LISTS = ("upper", "proper-names")


def read_entries(
    list_names: tuple[str, ...], max_size: int, spellings: tuple[str, ...] | None = None
) -> set[str]:
    """Read SCOWL's files SPELLING-LIST.SIZE, without possessives. All spellings by default."""
    entries: set[str] = set()
    for path in SCOWL_DIRECTORY.iterdir():
        spelling, _, list_name = path.stem.partition("-")
        is_selected = list_name in list_names and (spellings is None or spelling in spellings)
        if is_selected and int(path.suffix[1:]) <= max_size:
            entries.update(path.read_text(encoding="utf-8").split())
    return {entry for entry in entries if not entry.endswith("'s")}


def read_forms(
    list_names: tuple[str, ...], max_size: int, spellings: tuple[str, ...] | None = None
) -> set[str]:
    """Fold the result of `read_entries`."""
    return set(map(fold_spelling, read_entries(list_names, max_size, spellings)))


def build_dictionaries() -> dict[str, set[str]]:
    """Build every dictionary, keyed by the name that `load_dictionary` takes."""
    words = read_forms(("words",), 60, STANDARD_SPELLINGS)
    names = read_forms(NAME_LISTS, 60, STANDARD_SPELLINGS) - words
    return {
        "words": words,
        "names": names,
        "abbreviations": read_forms(("abbreviations",), 60, STANDARD_SPELLINGS) - words - names,
        "rare-words": read_forms(("words",), 80) - words - names,
        "rare-names": read_forms(NAME_LISTS, 95) - words - names,
        # Replaces Guo and Qi's list. More names or acronyms would admit `teh`, `lol` and `omg`.
        "broad": read_forms(("words", "contractions"), 95)
        | read_forms(NAME_LISTS, 80)
        | {entry for entry in read_entries(("abbreviations",), 95) if entry.islower()},
    }


def main() -> None:
    if not SCOWL_DIRECTORY.is_dir():
        raise SystemExit(f"{SCOWL_DIRECTORY} is missing. Install Debian's scowl package.")
    for name, words in build_dictionaries().items():
        data = "\n".join(sorted(words)).encode()
        (OUTPUT_DIRECTORY / f"scowl-{name}.txt.gz").write_bytes(gzip.compress(data, mtime=0))
        print(f"{name}: {len(words):,} words")
    shutil.copyfile(NOTICE_PATH, OUTPUT_DIRECTORY / "SCOWL-NOTICE.txt")


if __name__ == "__main__":
    main()
