"""The Groups and Changes pages, whose questions need no candidates."""
