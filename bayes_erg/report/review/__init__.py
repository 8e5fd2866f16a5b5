"""The page on which cursors are checked and corrected, and their PDF."""
