"""Data that needs no file and no network."""

import numpy as np
import pandas as pd

from lagwise.core.errors import LagwiseError
from lagwise.core.settings.data import DataSettings
from lagwise.data.roles import ROLES

SOURCES = {
    "demo": "synthetic demo data (hourly demand)",
    "co2": "weekly CO2 at Mauna Loa, 1958 to 2001 (Keeling and Whorf, via statsmodels)",
}
HOLIDAYS = ["01-01", "03-29", "04-01", "05-01", "05-20", "08-01", "10-03", "12-25", "12-26"]
DAYS, DAYS_AHEAD = 364, 14


def is_bundled(name: str | None) -> bool:
    return name in SOURCES


def load_bundled(settings: DataSettings) -> tuple[pd.DataFrame, DataSettings]:
    """The table, and the settings with its roles where the user gave none."""
    name = settings.dataset or "demo"
    if not is_bundled(name):
        raise LagwiseError(f"data.dataset={name} is not built in. Use demo, co2 or data.path.")
    frame = _demo() if name == "demo" else _co2()
    update: dict[str, object] = {"dataset": name}
    if not settings.target:
        taken = {column for key in ROLES for column in settings.columns(key)}
        drivers = tuple(column for column in frame.columns[2:] if column not in taken)
        update |= {
            "time": settings.time or (frame.columns[0],),
            "target": (frame.columns[1],),
            "future_covariates": settings.future_covariates or drivers,
        }
    return frame, settings.model_copy(update=update)


def _co2() -> pd.DataFrame:
    from statsmodels.datasets import co2

    return co2.load_pandas().data.rename_axis("date").reset_index()


def _drift(rng: np.random.Generator, count: int, hours: float) -> np.ndarray:
    """Noise of unit size that forgets its past over about `hours`."""
    kernel = np.exp(-np.arange(6 * hours) / hours)
    noise = rng.normal(size=count + len(kernel) - 1)
    return np.convolve(noise, kernel / np.linalg.norm(kernel), mode="valid")


def _demo() -> pd.DataFrame:
    """A town's electricity demand: daily and weekly habits, heating, cooling and holidays."""
    rng = np.random.default_rng(7)
    times = pd.date_range("2023-11-06", periods=24 * (DAYS + DAYS_AHEAD), freq="h")
    count, hour = len(times), times.hour.to_numpy()
    season = -np.cos(2 * np.pi * (times.dayofyear.to_numpy() - 20) / 365.25)
    daylight = np.cos(2 * np.pi * (hour - 15) / 24)
    temperature = 11 + 10 * season + (4 + season) * daylight + 3.5 * _drift(rng, count, 60)
    holiday = times.strftime("%m-%d").isin(HOLIDAYS)
    resting = holiday | (times.dayofweek >= 5)

    def peak(at: float, width: float) -> np.ndarray:
        return np.exp(-0.5 * ((hour - at) / width) ** 2)

    workday = 170 * peak(8, 1.6) + 190 * peak(13, 3.5) + 230 * peak(19, 2.2)
    rest_day = 120 * peak(11.5, 3) + 170 * peak(19, 2.5)
    felt = pd.Series(temperature).ewm(halflife=2).mean().to_numpy()  # buildings respond slowly
    weather = 13 * np.maximum(14 - felt, 0) + 17 * np.maximum(felt - 21, 0)
    expected = 480 + np.where(resting, rest_day, workday) + weather + 20 * np.arange(count) / count
    demand = expected * (1 + 0.012 * _drift(rng, count, 18) + 0.012 * rng.normal(size=count))
    demand[24 * DAYS :] = np.nan
    return pd.DataFrame(
        {
            "timestamp": times,
            "demand": demand.round(1),
            "temperature": temperature.round(1),
            "holiday": holiday.astype(int),
        }
    )
