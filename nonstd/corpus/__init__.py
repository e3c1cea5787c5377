"""Texts with their authors and labels: loading, editing, checks and chunking."""
