"""Text classifiers with the scikit-learn interface, and their registry."""
