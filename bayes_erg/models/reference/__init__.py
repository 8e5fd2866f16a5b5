"""Ranges of healthy responses, and how far a new person lies from them."""
