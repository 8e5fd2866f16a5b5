"""The report of `series`: its words, its figures and its page."""
