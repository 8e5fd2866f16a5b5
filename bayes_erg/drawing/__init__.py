"""The look and the wording that all figures share."""
