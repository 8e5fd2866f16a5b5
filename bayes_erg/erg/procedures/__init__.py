"""The calibrated and the published procedure, each with its own defaults."""
