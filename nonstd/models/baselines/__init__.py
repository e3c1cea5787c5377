"""The classifiers of Guo and Qi (2016) and of Tofighi et al. (2012)."""
