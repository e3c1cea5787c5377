"""Fit the calibrators and thresholds on trials between held-out authors.

Each `fit_` function of a population is one training step, and returns the contents of its JSON
file. The keys of those files are stored data.
"""
