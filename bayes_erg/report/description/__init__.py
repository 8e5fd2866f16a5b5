"""The report of `description`: its words, its figures and its page."""
