"""Pages and figures, drawn from what a run saved. Nothing here fits or forecasts."""

from lagwise.report.comparison import render_comparison
from lagwise.report.explanation import render_explanation
from lagwise.report.findings import verdict
from lagwise.report.run_page import render_report, save_figures
from lagwise.report.whatif import render_whatif

__all__ = [
    "render_comparison",
    "render_explanation",
    "render_report",
    "render_whatif",
    "save_figures",
    "verdict",
]
