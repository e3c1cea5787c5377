"""Same-author scoring: embed, normalize against a cohort, calibrate, decide."""
