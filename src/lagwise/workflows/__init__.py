"""What Lagwise does, a module for each verb."""

from lagwise.workflows.report import open_run, redraw
from lagwise.workflows.tune import tune

__all__ = ["open_run", "redraw", "tune"]
