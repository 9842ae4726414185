"""Seeded daily sales, of any size."""

from typing import Any

import numpy as np
import pandas as pd

ROLES = {
    "data.id": "store",
    "data.time": "date",
    "data.target": "sales",
    "data.future_covariates": ["promo"],
}
RETAIL_ROLES = ROLES | {
    "data.id": ["item", "store"],
    "data.future_covariates": ["price", "event", "stamps"],
    "data.static_covariates": ["department"],
}
_STORES = 10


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


def with_covariates(table: pd.DataFrame, count: int) -> tuple[pd.DataFrame, dict[str, Any]]:
    """With so many covariates in all, half known ahead, and their roles. A few move the sales."""
    from scipy.signal import lfilter  # slow to import, and runs import this module too

    rng, days = np.random.default_rng(1), table["date"].nunique()
    shocks = rng.normal(size=(len(table) // days, days, count - 1))
    values = lfilter([0.6], [1, -0.8], shocks, axis=1).reshape(len(table), -1)
    columns = pd.DataFrame(values).add_prefix("x")
    future, past = list(columns)[1::2], list(columns)[::2]
    moved = (table["sales"] * np.exp(0.1 * columns[future[:3]].sum(axis=1))).round()
    columns.loc[table["sales"].isna(), past] = np.nan
    roles = {"data.future_covariates": ["promo", *future], "data.past_covariates": past}
    return pd.concat([table.assign(sales=moved), columns], axis=1), ROLES | roles


def retail(series: int, days: int, planned: int = 0) -> pd.DataFrame:
    """Shaped like the M5 competition's data: items in ten stores, most of which sell nothing on
    most days, with late launches, weekly prices, yearly events and days of food stamps."""
    rng, dates = np.random.default_rng(0), pd.date_range("2011-01-29", periods=days + planned)
    day, (item, store) = np.arange(len(dates)), np.divmod(np.arange(series), _STORES)
    weeks = (series, len(day) // 7 + 1)
    discount = (rng.uniform(0.1, 0.4, weeks) * (rng.random(weeks) < 0.08))[:, day // 7]
    price = (rng.lognormal(1.2, 0.7, item[-1] + 1)[item, None] * (1 - discount)).round(2)
    event = pd.Categorical(np.where(dates.dayofyear % 12, "none", dates.strftime("day-%j")))
    lift = rng.normal(0, 0.2, len(event.categories))[event.codes] * (event != "none")
    stamps = (dates.day.to_numpy() + store[:, None] % 3 * 5) % 31 < 10
    mean = np.exp(
        rng.normal(-0.8, 1.2, (series, 1))
        + rng.normal(0, 0.03, weeks).cumsum(axis=1)[:, day // 7]
        + (0.3 * (dates.dayofweek >= 5) + 0.1 * np.sin(2 * np.pi * day / 365.25) + lift)
        + 1.5 * discount
        + 0.1 * stamps
    )
    launch = rng.integers(0, 0.8 * days, (series, 1)) * (rng.random((series, 1)) < 0.5)
    sold = rng.negative_binomial(3, 3 / (3 + mean)) * (day >= launch)

    def labels(name: str, codes: np.ndarray) -> pd.Categorical:
        names = [f"{name}-{number:04}" for number in range(codes.max() + 1)]
        return pd.Categorical.from_codes(codes.astype(np.int16).repeat(len(day)), names)

    return pd.DataFrame(
        {
            "item": labels("item", item),
            "store": labels("store", store),
            "department": labels("department", item % 7),
            "date": np.tile(dates, series),
            "sales": np.where(day < days, sold, np.nan).astype(np.float32).ravel(),
            "price": np.where(day >= launch, price, np.nan).ravel(),
            "event": pd.Categorical.from_codes(np.tile(event.codes, series), event.categories),
            "stamps": stamps.ravel().astype(np.int8),
        },
        copy=False,
    )


def recent_range(window: np.ndarray, covariates: dict[str, np.ndarray]) -> float:
    """A user's own feature."""
    return float(np.ptp(window[-7:]))


def shortfall(actual: np.ndarray, forecast: np.ndarray) -> float:
    """A user's own metric: running out costs three times as much as having too many."""
    return float(np.mean(np.maximum(3 * (actual - forecast), forecast - actual)))
