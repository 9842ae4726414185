"""The report of one run, as a page or as image files."""

from pathlib import Path
from typing import Literal

from lagwise.core.outcome import Outcome
from lagwise.report import html, marks
from lagwise.report.chart import Chart, Pane, Spec
from lagwise.report.class_view import class_views
from lagwise.report.sections import SECTIONS, Section
from lagwise.report.sections.provenance import argument
from lagwise.report.view import View, views


def render_report(outcome: Outcome) -> str:
    """One HTML page that needs no network."""
    targets, ids = _views(outcome), outcome.panel.ids
    return html.render(
        "report.html",
        outcome=outcome,
        summary=outcome.summary,
        targets=[view.target for view in targets],
        sections=_sections(targets),
        series={"ids": ids, "arguments": [argument("explain.id", one) for one in ids]},
    )


def save_figures(
    outcome: Outcome, folder: str | Path, kind: Literal["png", "svg", "pdf"] = "png"
) -> list[Path]:
    """Write each chart of the report, as it first appears, to `folder`. Needs no browser."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = []
    for section, panes in _sections(_views(outcome)):
        for number, pane in enumerate(panes, start=1):
            # Targets go by number: a column's name may not be a valid file name.
            suffix = f"-target{number}" if len(panes) > 1 else ""
            for name, chart in pane.charts.items():
                paths.append(Path(folder, f"{section.name}-{name}{suffix}.{kind}"))
                paths[-1].write_bytes(_image(_standalone(chart, pane), kind))
    return paths


def _views(outcome: Outcome) -> list[View]:
    return class_views(outcome) if outcome.panel.classes else views(outcome)


def _sections(targets: list[View]) -> list[tuple[Section, list[Pane]]]:
    return [
        (section, [section.build(view) for view in (targets if section.by_target else targets[:1])])
        for section in SECTIONS
        if section.applies(targets[0].outcome)
    ]


def _standalone(chart: Chart, pane: Pane) -> Spec:
    chosen = [
        next(iter(control.options.values()))
        for control in pane.controls
        if control.name in chart.rows and len(control.options) > 1
    ]
    return chart.spec | {
        "data": {"values": chart.first_records(pane.controls)},
        "title": {"text": chart.title, "subtitle": " · ".join(chosen), "limit": marks.FIGURE_WIDTH},
        "width": marks.FIGURE_WIDTH,
        "config": marks.THEME | {"padding": 16},
    }


def _image(spec: Spec, kind: str) -> bytes:
    import vl_convert

    if kind == "svg":
        return vl_convert.vegalite_to_svg(spec).encode()
    if kind == "pdf":
        return vl_convert.vegalite_to_pdf(spec)
    return vl_convert.vegalite_to_png(spec, scale=2)
