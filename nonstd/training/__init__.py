"""Fit the style model and all calibrators on a population of authors."""
