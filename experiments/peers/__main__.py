"""python -m peers PEER FOLDER TASK FORECASTS.parquet"""

import sys
from importlib import import_module
from pathlib import Path

import pandas as pd
from tasks import SERIES, load_tasks

from peers import PEERS

if __name__ == "__main__":
    peer, folder, name, out = sys.argv[1:]
    [task] = load_tasks(Path(folder), [name])
    forecasts = pd.concat(import_module(f"peers.{PEERS[peer]}").forecast(task))
    forecasts.merge(task.long[["item", *SERIES]].drop_duplicates(), on="item").to_parquet(out)
