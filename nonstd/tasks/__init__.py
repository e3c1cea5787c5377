"""The questions that the product answers. No task imports another."""
