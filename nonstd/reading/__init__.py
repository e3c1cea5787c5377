"""Input stage: discover files, parse them into rows, and keep only each author's own text."""
