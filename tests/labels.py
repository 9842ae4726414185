"""Made-up labels: a machine's daily state, and a table of payments."""

import numpy as np
import pandas as pd
from forecasts import job_for

KNOWN = {"future_covariates": ["heat", "crew"], "past_covariates": ["noise"]}
EVENTS = {"time": "at", "target": "outcome", "id": [], "future_covariates": ["amount", "channel"]}
FEW_TREES = {"params": {"n_estimators": 12, "learning_rate": 0.2}}


def states(labels=("idle", "busy"), days=240, count=2, ahead=3):
    """In the `sales` column. The state follows that day's heat and the noise of two days before."""
    rng, frames, n = np.random.default_rng(0), [], days + ahead
    for shop in range(count):
        heat, noise, crew = rng.normal(size=n), rng.normal(size=n), rng.choice(list("abc"), n)
        drive = 2 * heat + np.roll(noise, 2) + (crew == "b") + 0.5 * rng.normal(size=n)
        codes = np.digitize(drive, [1.2] if len(labels) == 2 else [-1, 1.5])
        frame = pd.DataFrame({"day": pd.date_range("2023-01-02", periods=n), "shop": f"s{shop}"})
        frame = frame.assign(sales=np.array(labels)[codes], heat=heat, noise=noise, crew=crew)
        frame.loc[days:, ["sales", "noise"]] = np.nan
        frames.append(frame)
    return pd.concat(frames, ignore_index=True)


def payments(rows=900, unlabelled=5):
    """In time order, with about six rows to a timestamp and uneven gaps between those."""
    rng = np.random.default_rng(1)
    minutes = np.sort(rng.choice(rng.integers(0, 60_000, rows // 6), rows))
    amount, channel = rng.normal(size=rows), rng.choice(["web", "shop", "phone"], rows)
    fraud = 2 * amount + 1.5 * (channel == "web") + rng.logistic(size=rows) > 2.5
    frame = pd.DataFrame({"at": pd.Timestamp("2024-03-01") + pd.to_timedelta(minutes, "min")})
    frame = frame.assign(outcome=np.where(fraud, "fraud", "ok"), amount=amount, channel=channel)
    frame.loc[rows - unlabelled :, "outcome"] = np.nan
    return frame


def class_job(frame, family="lgbm", model=None, data=KNOWN, **settings):
    model, settings = FEW_TREES | (model or {}), {"horizon": None} | settings
    return job_for(frame, f"{family}_classifier", model, data, **settings)
