"""Plotly charts. Each function takes a result and returns a figure."""
