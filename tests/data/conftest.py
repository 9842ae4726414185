import numpy as np
import pandas as pd
import pytest

from lagwise.core.settings.data import DataSettings
from lagwise.data import read_panel


@pytest.fixture
def read(tmp_path):
    """Read a frame, or a file's text or bytes. Also checks that the filled settings agree."""

    def read(data, like=None, **keys):
        table = None if isinstance(data, str | bytes | None) else data
        if isinstance(data, str | bytes):
            path = tmp_path / "data.csv"
            path.write_bytes(data.encode() if isinstance(data, str) else data)
            keys["path"] = str(path)
        panel, filled = read_panel(DataSettings(**keys), table, like)
        again, _ = read_panel(DataSettings(**filled.model_dump(mode="json")), table, like)
        assert (again.ids, again.clock, again.seasons) == (panel.ids, panel.clock, panel.seasons)
        np.testing.assert_array_equal(again.targets.values, panel.targets.values)
        return panel

    return read


@pytest.fixture
def sales():
    """Two stores over 40 days."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "date": np.tile(pd.date_range("2024-01-01", periods=40), 2),
            "store": np.repeat(["Genève", "Zürich"], 40),
            "sales": rng.uniform(500, 3000, 80).round(2),
        }
    )
