"""Feature extraction and corpus statistics."""
