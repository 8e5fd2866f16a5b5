"""From recordings to curves on common grids. Nothing here knows which procedure it serves."""
