"""A case: source files, edits, settings and results, and the file format that stores them."""
