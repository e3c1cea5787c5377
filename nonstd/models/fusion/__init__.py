"""The default method: kernel ridge, naive Bayes and centroid scores, stacked into log odds."""
