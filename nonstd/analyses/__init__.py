"""One adapter for each task, which the commands, pages, case file and report all use."""
