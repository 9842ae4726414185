import pickle
from contextvars import copy_context

import numpy as np
import pandas as pd
import pytest
from forecasts import fitted, job_for, shops

from lagwise.core.forecasts import Picks
from lagwise.core.sharing import WORKERS

QUICK = {"theta": {}, "ar_net": {"epochs": 2}, "prophet_then_xgb": {"n_estimators": 3}}


@pytest.mark.parametrize("name", QUICK)
def test_when_series_are_sent_away_in_parts_then_nothing_changes(name, monkeypatch):
    monkeypatch.setattr("lagwise.models.parts.SERIES_EACH", 2)
    data = {"target": ["sales", "returns"], "future_covariates": ["price"]}
    job, counts = job_for(shops(days=80, count=3), name, {"params": QUICK[name]}, data), []

    def elsewhere(function, arguments):
        calls = [pickle.loads(pickle.dumps((function, one))) for one in arguments]
        counts.append(len(calls))
        return [own(*one) for own, one in calls]

    def made():
        model, window = fitted(job)
        origins = window.origins[[2, 0, 1, 3]]
        picks = Picks(origins, np.arange(4), np.arange(4) % 2)
        return model.predict(job.history, origins, True), model.explain(job.history, picks)

    sharing = copy_context()
    sharing.run(WORKERS.set, elsewhere)
    (whole, its_terms), (cut, terms) = made(), sharing.run(made)
    assert set(counts) == {2}
    np.testing.assert_equal(cut.arrays, whole.arrays)
    pd.testing.assert_frame_equal(terms.table, its_terms.table, check_exact=True)
