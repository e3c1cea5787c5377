"""Open-set authorship attribution: which candidate wrote a questioned text, if any did."""
