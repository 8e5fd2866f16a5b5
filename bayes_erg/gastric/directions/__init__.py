"""Which way the slow waves travel, and how that bears on symptoms."""
