"""The report of a reference."""
