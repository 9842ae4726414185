from pathlib import Path

import pandas as pd
from cli.shop import quick, run, sales

FAMILIES = ["lgbm", "arima", "prophet_xgb", "prophet_then_xgb", "ar_net"]


def test_when_families_are_swept_then_one_page_ranks_them_all(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sales(days=90).query("store == 'north'").to_csv("sales.csv", index=False)
    assert run(*quick("sales.csv", "-m", f"model={','.join(FAMILIES)}", "run_dir=s")) == 0
    table = pd.read_csv("s/comparison.csv")
    assert list(table["status"]) == ["finished"] * 5
    assert table["group"].nunique() == 1
    assert list(table["rank"]) == [1, 2, 3, 4, 5]
    page = Path("s/comparison.html").read_text(encoding="utf-8")
    assert all(f"model-{name}/report.html" in page for name in FAMILIES)
    report = Path("s/model-arima/report.html").read_text(encoding="utf-8")
    assert "ARIMA has no SHAP values" in report
    assert "fitted up to 2023-11-29: ARIMA(" in report
