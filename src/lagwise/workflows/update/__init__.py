"""The daily routine: take in new rows, keep score, and issue the next forecast."""

from lagwise.workflows.update.routine import Updated, update

__all__ = ["Updated", "update"]
