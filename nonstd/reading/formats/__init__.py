"""File format readers. `nonstd.reading.registry` lists them and imports each on first use."""
