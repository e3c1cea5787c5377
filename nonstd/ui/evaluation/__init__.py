"""The Evaluate page, and the cross-validation views that other pages share."""
