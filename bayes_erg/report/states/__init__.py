"""The report of `states`: its words, its figures and its page."""
