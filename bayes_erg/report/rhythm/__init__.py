"""The report of `rhythm`: its words, its figures and its page."""
