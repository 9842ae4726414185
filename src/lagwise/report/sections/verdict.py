"""The verdict, with the holdout scores behind it."""

from lagwise.core.metrics import METRICS, band
from lagwise.report.chart import Pane
from lagwise.report.findings import distinct_baselines, findings
from lagwise.report.view import View

TOP_ALERTS = 3  # more would push the forecast off the first screen


def build(view: View) -> Pane:
    summary = view.outcome.summary
    defined = [name for name in METRICS if summary.holdout.get(name) is not None]
    facts = {
        "found": findings(view.outcome, view),
        "top": TOP_ALERTS,
        "baselines": distinct_baselines(view.outcome),
        "band": band(view.outcome.settings.quantiles),
        "metrics": sorted(defined, key=lambda name: name != summary.metric),
    }
    return Pane({}, facts=facts)
