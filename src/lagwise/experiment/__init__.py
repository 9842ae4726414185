"""What Lagwise does, a function for each verb."""

from lagwise.experiment.reuse import darts_models, explain, forecast, open_run, redraw
from lagwise.experiment.tuning import tune
from lagwise.forecasting.shap_values import as_shap

__all__ = ["as_shap", "darts_models", "explain", "forecast", "open_run", "redraw", "tune"]
