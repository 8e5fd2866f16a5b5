"""The report of `waves`: its words, its figures and its page."""
