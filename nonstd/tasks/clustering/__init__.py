"""Authorship clustering: group texts by author without known texts."""
