"""Continuous recordings, and the positions of their electrodes."""
