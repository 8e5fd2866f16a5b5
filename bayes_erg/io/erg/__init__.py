"""ERG recordings: a reader for each format, and the steps that make one study of many files."""
