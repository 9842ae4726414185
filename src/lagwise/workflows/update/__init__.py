"""The daily routine: take in new rows, keep score, and issue the next forecast."""

from lagwise.workflows.update.explaining import explain_current
from lagwise.workflows.update.routine import Updated, update
from lagwise.workflows.update.standing import current

__all__ = ["Updated", "current", "explain_current", "update"]
