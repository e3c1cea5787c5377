"""Cross-validation of the classifiers, its metrics, and the papers' experiments."""
