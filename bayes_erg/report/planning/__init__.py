"""The report of `planning`: its words, its figures and its page."""
