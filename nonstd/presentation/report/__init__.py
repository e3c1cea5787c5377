"""The report: one model of its content, written as Word or as HTML."""
