"""Highlighted text, result tables, charts, file export and the report."""
