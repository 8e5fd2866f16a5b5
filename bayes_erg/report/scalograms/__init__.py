"""The report of `scalograms`: its words, its figures and its page."""
