"""The waves of single traces: whether there are any, where they are, and how large."""
