"""Mixtures of experts: the likelihood, its maximum, and its posterior."""
