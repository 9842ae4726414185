"""A folder of one made-up task, as the benchmarks read it."""

import json


def write_task(folder, table, **changes):
    table.to_parquet(folder / "a.parquet")
    entry = {
        "name": "toy", "file": "a.parquet", "freq": "D", "targets": ["sales"],
        "known_covariates": [], "past_covariates": [], "static_columns": [], "horizon": 2,
        "num_windows": 2, "window_step_size": 2, "seasonality": 1, "min_context_length": 1,
        "cutoffs": None, "quantile_levels": [0.1, 0.9],
    }  # fmt: skip
    (folder / "tasks.json").write_text(json.dumps([entry | changes]))
