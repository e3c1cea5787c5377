"""Measurements on public corpora. Run one as `python -m benchmarks.NAME DATA_DIRECTORY`."""
