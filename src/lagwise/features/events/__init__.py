"""Recurring events: which steps they fall on, which of them are real, and their effects."""
