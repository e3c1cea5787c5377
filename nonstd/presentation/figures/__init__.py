"""Renders Plotly charts with Matplotlib, so that exporting a figure needs no browser."""
