"""Whether the stomach has a rhythm, and which state it is in."""
