"""The report of `symptoms`: its words, its figures and its page."""
