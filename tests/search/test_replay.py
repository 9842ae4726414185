import runpy
from itertools import product
from pathlib import Path

import pandas as pd
import pytest

from lagwise.search.rule import Round

REPLAY = runpy.run_path(str(Path(__file__).parents[2] / "experiments" / "replay_racing.py"))


def test_when_cheap_losses_hide_the_best_then_replay_shows_the_regret_and_the_work(tmp_path):
    # By trial: the cheap loss and the full one.
    losses = {"default": (9, 9), "a": (1, 2.2), "b": (2, 3), "c": (3, 4), "late": (8, 2)}
    rows = [
        (trial, fold, fidelity, losses[trial][fidelity == 1], fidelity)
        for trial, fold, fidelity in product(losses, (1, 2), (0.1, 1))
    ]
    columns = ["trial", "fold", "fidelity", "loss", "seconds"]
    pd.DataFrame(rows, columns=columns).to_csv(tmp_path / "t.csv", index=False)
    recording = REPLAY["Recording"](tmp_path / "t.csv")
    replayed = recording.replay((Round(0.1, 1, 0.0),), list(losses))
    assert replayed == pytest.approx({"work": (4 * 0.1 + 3 * 2) / 10, "regret": 0.1})
    regrets = REPLAY["compare"]([recording], [5], 2)["mean_regret"]
    assert [regrets.iloc[0], regrets.iloc[-1]] == pytest.approx([0, 0.1])
