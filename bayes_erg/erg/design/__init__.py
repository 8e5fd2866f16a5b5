"""What a study is, and what can be asked of it."""
