"""The stomach: directions of its slow waves, its rhythm, and its state."""
