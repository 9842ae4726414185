"""Finds the values that a model should not read, from each origin's past alone."""
