"""One person against the range of healthy ones."""
