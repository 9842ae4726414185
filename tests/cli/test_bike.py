"""The bike overlay, on made-up rows with the public file's columns."""

import numpy as np
import pandas as pd
import pytest
from forecasts import default_of, fitted

from lagwise.api.layers import Layers
from lagwise.core.space import Space
from lagwise.workflows.prepare import prepare


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    rng, times = np.random.default_rng(0), pd.date_range("2011-01-01", periods=600, freq="h")
    casual, registered = rng.poisson(5 + times.hour, (2, len(times)))
    columns = {"dteday": times.date, "hr": times.hour, "casual": casual, "registered": registered}
    columns |= {name: rng.uniform(size=600) for name in ("temp", "hum", "windspeed", "weathersit")}
    path = tmp_path_factory.mktemp("bike") / "hour.csv"
    pd.DataFrame(columns | {"cnt": casual + registered}).to_csv(path, index=False)
    layers = Layers()
    layers.add_overlay()
    layers.add({"experiments": "bike"})
    layers.add({"data.path": str(path), "model.params.n_estimators": 3, "model.max_rows": 1000})
    return prepare(layers.settings(), None)


def test_when_given_only_a_path_then_the_counts_parts_have_no_role(prepared):
    settings, job = prepared
    assert (settings.metric, settings.search.sampler) == ("rmsle", "refine")
    assert (job.panel.clock.freq, job.panel.targets.names) == ("h", ("cnt",))
    assert not {"casual", "registered"} & {*job.panel.past.names, *job.panel.future.names}
    assert default_of(job)["transform"] == "log1p"


def test_when_a_searched_key_changes_then_so_does_the_forecast(prepared):
    job = prepared[1]
    space = Space.parse(job.searched())
    assert list(space.dimensions) == [("params", "max_depth"), ("params", "max_features")]

    def forecast(chosen):
        model, window = fitted(job, values=job.repair(space.fill(chosen)))
        return model.predict(job.history, window.origins, False).point

    for key, ends in space.dimensions.items():
        assert not np.allclose(forecast({key: ends.low}), forecast({key: ends.high}))
