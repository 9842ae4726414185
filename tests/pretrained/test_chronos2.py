"""Run by `make test-pretrained`. It needs the `pretrained` extra, and downloads the weights
once."""

import numpy as np
import pytest
from forecasts import changed, every_pick, fitted, job_for, shops

from lagwise.core.errors import LagwiseError
from lagwise.models.blend import forecaster


def test_when_chronos_is_given_a_covariate_then_it_uses_it_adds_up_and_cannot_leak():
    frame, asked = shops(200, 2), {"holdout": {"origins": 1}}
    job = job_for(frame, "chronos2", data={"future_covariates": ["price", "weather"]}, **asked)
    model, window = fitted(job)
    made = model.predict(job.history, window.origins, True)
    blind = job_for(frame, "chronos2", **asked)
    without = fitted(blind)[0].predict(blind.history, window.origins, False).point
    assert np.abs(made.point - window.actual).mean() < 0.5 * np.abs(without - window.actual).mean()
    assert (np.diff(made.offsets) > 0).all()

    terms = model.explain(job.history, every_pick(window, [0, 1])).table
    np.testing.assert_allclose(terms.groupby("pick").contribution.sum(), made.point.ravel(), 1e-4)
    later = changed(job, "targets", slice(193, None), lambda values: values * 1000)
    np.testing.assert_allclose(
        model.predict(later.history, window.origins, False).point, made.point
    )


def test_when_demand_is_intermittent_then_chronos_keeps_its_own_quantiles():
    frame = shops(200, 1)
    frame["sales"] *= np.random.default_rng(0).random(len(frame)) < 0.5
    job = job_for(frame, "chronos2", model={"events": False, "repair": False})
    model, window = fitted(job)
    made, own = (one.predict(job.history, window.origins, True) for one in (model, model.core))
    np.testing.assert_allclose(made.offsets, own.offsets)


def test_when_weights_have_a_licence_then_it_is_not_accepted_for_the_user():
    with pytest.raises(LagwiseError, match="licence"):
        forecaster({"family": "darts", "estimator": "TimesFM3Model"}, job_for(shops()).task).check()
