"""The report of `comparison`: its words, its figures and its page."""
