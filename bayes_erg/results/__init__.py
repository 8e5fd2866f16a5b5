"""What an analysis gives, how it is saved, and draws as tables."""
