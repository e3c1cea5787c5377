"""Author verification: a likelihood ratio for one suspect against a reference population."""
