"""The vocabulary that everything else shares: errors, the types of data, and ways to run work."""
