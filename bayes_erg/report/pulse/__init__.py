"""The report of `pulse`: its words, its figures and its page."""
