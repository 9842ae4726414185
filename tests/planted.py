"""Daily sales with known effects of their covariates."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

COLUMNS = ["price", "warmth", "adverts", "offer", "mood", "decoy"]


def planted(columns):
    """A line, a U, a delay, an interaction and a slow drift. The decoy does nothing."""
    price, warmth, adverts, offer, mood = (np.asarray(columns[name]) for name in COLUMNS[:-1])
    delayed = lfilter([0, 0, 2, 1], [1], adverts)
    return -14 * price + (warmth - 15) ** 2 / 4 + delayed + offer * warmth + 12 * mood


def drifting(rng, days, memory):
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=days + 300))[300:]


def sales(seed=0, days=730, sizes=(1,)):
    rng, day, frames = np.random.default_rng(seed), np.arange(days), []
    for shop, size in enumerate(sizes):
        columns = {
            "price": 10 + drifting(rng, days, 0.95),
            "warmth": 15 + 7 * np.sin(2 * np.pi * day / 365) + 4 * drifting(rng, days, 0.8),
            "adverts": rng.gamma(2, 2.5, days),
            "offer": (rng.random(days) < 0.3).astype(float),
            "mood": drifting(rng, days, 0.98),
            "decoy": drifting(rng, days, 0.95),
        }
        own = 440 + 20 * np.sin(2 * np.pi * day / 7) + day / 50 + 3 * drifting(rng, days, 0.97)
        amounts = size * (own + planted(columns) + 4 * rng.normal(size=days))
        times = pd.date_range("2021-01-04", periods=days)
        frames.append(pd.DataFrame({"day": times, "shop": f"s{shop}", "sales": amounts, **columns}))
    return pd.concat(frames, ignore_index=True)
