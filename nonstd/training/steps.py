"""Run the steps of training in a staging directory, and publish it once all have finished."""

import json
import os
import shutil
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from pathlib import Path

from threadpoolctl import threadpool_limits

from nonstd.atomic import stage_directory
from nonstd.errors import InputError
from nonstd.progress import track_progress
from nonstd.scoring.parameters import (
    CALIBRATION_STEPS,
    EMBEDDING_FILE,
    MANIFEST_FILE,
    MODEL_DIRECTORY_VARIABLE,
    MODEL_FILES,
    SHIPPED_DIRECTORY,
    STAGING_VARIABLE,
    STEPS,
    clear_model_cache,
    validate_model,
    write_manifest,
)
from nonstd.scoring.style_model import load_style_model
from nonstd.training.calibrators import attribution, discovery, fusion, verification
from nonstd.training.calibrators.base import Parameters
from nonstd.training.embedding import fit_style_model
from nonstd.training.population import Population

# The function that returns the contents of each step's JSON file.
STEP_FUNCTIONS: dict[str, Callable[[Population], Parameters]] = {
    "style": fit_style_model,
    "score": verification.fit_same_author_calibrator,
    "fusion": fusion.fit_fusion_prior,
    "naming": attribution.fit_rejection_rule,
    "kinds": verification.fit_genre_threshold,
    "variants": attribution.fit_variant_rates,
    "changes": discovery.fit_split_calibrators,
    "groups": discovery.fit_merge_calibrator,
    "links": discovery.fit_link_calibrator,
}


def train_model(
    population_directory: str | Path,
    output_directory: str | Path,
    only: Sequence[str] | None = None,
) -> None:
    """Fit a model, and use it for the rest of this process.

    Parameters
    ----------
    population_directory
        A directory with one table of authors and texts for each domain.
    output_directory
        It is replaced atomically, so a failed or interrupted run leaves it unchanged.
    only
        The steps to run; by default all. The other steps' files are copied from the model in
        `output_directory`, or else from the model in use. The manifest lists the steps that are
        still fitted for an earlier embedding.
    """
    if unknown := sorted(set(only or ()) - set(STEPS)):
        raise InputError(f"There is no step {unknown[0]!r}. The steps are {', '.join(STEPS)}.")
    steps = [step for step in STEPS if not only or step in only]
    output_directory = Path(output_directory).resolve()
    _require_replaceable(output_directory)
    base_directory = _find_base_model(output_directory) if only else SHIPPED_DIRECTORY
    stale_steps = validate_model(base_directory)
    if "style" in steps:
        stale_steps = list(CALIBRATION_STEPS)
    stale_steps = [step for step in stale_steps if step not in steps]
    population = Population.from_directory(population_directory)
    if "changes" in steps:
        discovery.select_long_histories(population)  # validate before the slow steps
    with stage_directory(output_directory) as staging:
        write_manifest(staging, None)
        for name in MODEL_FILES:
            shutil.copyfile(base_directory / name, staging / name)
        with _use_staged_model(staging):
            for step in track_progress(steps, "Training", len(steps)):
                clear_model_cache()
                # Calibration multiplies small matrices, for which BLAS threads only add overhead.
                with threadpool_limits(None if step == "style" else 1, "blas"):
                    parameters = STEP_FUNCTIONS[step](population)
                text = json.dumps(parameters, indent=1) + "\n"
                (staging / f"{step}.json").write_text(text, "utf-8", newline="\n")
        _require_replaceable(output_directory)
        for path in output_directory.glob("*"):
            if path.name not in (*MODEL_FILES, MANIFEST_FILE):
                shutil.copy2(path, staging / path.name, follow_symlinks=False)
        write_manifest(staging, stale_steps)
    os.environ[MODEL_DIRECTORY_VARIABLE] = str(output_directory)


def _require_replaceable(directory: Path) -> None:
    """Reject a directory that cannot be swapped. Extra files are preserved, subdirectories not."""
    if not directory.exists():
        return
    if not directory.is_dir():
        cause = "is not a directory"
    elif directory.is_mount() or directory == Path.cwd():
        cause = "is a mount point or the current directory"
    elif any(path.is_dir() for path in directory.iterdir()):
        cause = "has subdirectories"
    else:
        return
    raise InputError(
        f"{directory} {cause}, so training cannot replace it. Give --out a new directory."
    )


def _find_base_model(output_directory: Path) -> Path:
    if (output_directory / EMBEDDING_FILE).exists():
        return output_directory
    return Path(os.environ.get(MODEL_DIRECTORY_VARIABLE) or SHIPPED_DIRECTORY)


@contextmanager
def _use_staged_model(directory: Path) -> Generator[None]:
    """Make later steps load the earlier steps' output. Workers inherit the environment."""
    previous = os.environ.get(MODEL_DIRECTORY_VARIABLE, "")
    os.environ[MODEL_DIRECTORY_VARIABLE] = os.environ[STAGING_VARIABLE] = str(directory)
    load_style_model.cache_clear()
    try:
        yield
    finally:
        os.environ[MODEL_DIRECTORY_VARIABLE] = previous
        del os.environ[STAGING_VARIABLE]
        clear_model_cache()
        load_style_model.cache_clear()
