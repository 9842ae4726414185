"""The shares that other families start with."""

import pytest
from forecasts import job_for, shops

from lagwise.workflows import contenders


@pytest.mark.parametrize(
    ("days", "count", "share"), [(1300, 3, 0.5), (100, 1, 0.5), (100, 60, 0.25)]
)
def test_when_a_panel_has_many_short_series_then_a_pretrained_model_starts_with_less(
    days, count, share, monkeypatch
):
    monkeypatch.setattr(contenders, "is_installed", lambda _: True)
    priors = contenders.prior_weights(job_for(shops(days, count), "auto"))
    assert priors["chronos2"] == share
    assert sum(priors.values()) <= 1
