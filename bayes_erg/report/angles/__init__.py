"""The report of `angles`: its words, its figures and its page."""
