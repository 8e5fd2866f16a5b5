"""The report of an assessment, and a page for each person."""
