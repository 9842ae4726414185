"""What an update says about its forecast, a sentence each."""

import numpy as np
import pandas as pd

from lagwise.data.table import listing
from lagwise.evaluation.future import assumptions
from lagwise.workflows.update.standing import Standing


def late_series(winner: Standing) -> list[str]:
    panel = winner.live.panel
    late = np.array(panel.ids, dtype=object)[panel.end < winner.origins.at]
    sentence = f"Series whose last rows are late are forecast for the same dates: {listing(late)}."
    return [sentence] * bool(len(late))


def retired_series(previous: pd.DataFrame, after: Standing) -> list[str]:
    names = listing(sorted(set(previous["id"]) - set(after.live.panel.ids)), 50)
    return [f"Series that have ended are retired until they have new rows: {names}."] * bool(names)


def forecast_warnings(winner: Standing, *tables: pd.DataFrame) -> list[str]:
    assumed = assumptions(winner.outcome.panel, winner.saved.task)
    assumed = [one.replace("command=forecast", "command=update") for one in assumed]
    said = dict.fromkeys(note for table in tables for note in table.attrs.get("notes", ()))
    return [*assumed, *(note for note in said if note not in winner.outcome.panel.notes)]
