"""The report of `experts`: its words, its figures and its page."""
