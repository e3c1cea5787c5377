"""Tools for maintainers. Each runs as `python -m scripts.NAME`."""
