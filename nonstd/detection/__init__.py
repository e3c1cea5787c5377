"""Tokenization, and detection of non-standard tokens.

`tokenizer` splits texts. `form_classifier` classifies folded spellings, `type_classifier` adds case
and punctuation, and `token_classifier` adds context. `rulings` applies the settings, and `scanner`
returns the marks.
"""
