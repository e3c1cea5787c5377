"""Similarity of authors and texts by M, Cosine Delta or style, as tables, trees and projections."""
