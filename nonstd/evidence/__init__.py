"""Rankings of candidates, and the habits, variants and highlights that explain a comparison."""
