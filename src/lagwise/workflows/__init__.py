"""What Lagwise does, a function for each verb."""

from lagwise.explain.shap_values import as_shap
from lagwise.workflows.reuse import darts_models, explain, forecast, open_run, redraw
from lagwise.workflows.tune import tune

__all__ = ["as_shap", "darts_models", "explain", "forecast", "open_run", "redraw", "tune"]
