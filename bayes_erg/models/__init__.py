"""Statistical models: arrays in, posterior draws out."""
