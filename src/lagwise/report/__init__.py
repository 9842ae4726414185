"""Pages and figures, drawn from what a run saved. Nothing here fits or forecasts."""

from lagwise.report.comparison import render_comparison
from lagwise.report.explanation import render_explanation
from lagwise.report.findings import verdict
from lagwise.report.run_page import render_report, save_figures

__all__ = ["render_comparison", "render_explanation", "render_report", "save_figures", "verdict"]
