"""Subgroups in repeated measurements, by a mixture of experts."""
