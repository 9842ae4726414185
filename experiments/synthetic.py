"""Seeded daily sales, of any size."""

import numpy as np
import pandas as pd

ROLES = {
    "data.id": "store",
    "data.time": "date",
    "data.target": "sales",
    "data.future_covariates": ["promo"],
}


def sales(series: int, days: int, planned: int = 0) -> pd.DataFrame:
    """Counts with a level, a drift, a week, a year and promotions of each store's own.

    A further `planned` days have promotions and no sales yet.
    """
    rng, day = np.random.default_rng(0), np.arange(days + planned)
    promo = rng.random((series, len(day))) < 0.1
    log_mean = (
        rng.normal(4, 1, (series, 1))
        + rng.normal(0, 0.01, promo.shape).cumsum(axis=1)
        + rng.normal(0, 0.2, (series, 7))[:, day % 7]
        + 0.2 * np.sin(2 * np.pi * (day / 365.25 + rng.random((series, 1))))
        + rng.uniform(0.1, 0.5, (series, 1)) * promo
    )
    stores = [f"store-{number:05}" for number in range(series)]
    return pd.DataFrame(
        {
            "store": pd.Categorical.from_codes(np.arange(series).repeat(len(day)), stores),
            "date": np.tile(pd.date_range("2022-01-01", periods=len(day)), series),
            "sales": np.where(day < days, rng.poisson(np.exp(log_mean)), np.nan).ravel(),
            "promo": promo.ravel().astype(int),
        }
    )
