"""Smoothing and measuring signals."""
