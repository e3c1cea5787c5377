"""Conversion of case files that earlier versions of nonstd wrote."""
