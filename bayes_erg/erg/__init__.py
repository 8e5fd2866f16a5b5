"""The ERG analyses that users run."""
