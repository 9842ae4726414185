"""One adapter for each library that fits a table of numbers."""
