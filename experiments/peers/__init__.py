"""Other forecasting tools, run in an environment of their own by benchmark_peers.py.

Each module has `forecast(task)`, which yields tables of item, timestamp, point and quantiles.
Every target of every id is one series (`item`) of a global model. But for the Darts loop, a peer
tunes and fits on the data before the holdout, as its defaults have it, and then only sees new
values; it is fitted again if the set of series changes.
"""

PEERS = {
    "darts": "darts_loop",
    "mlforecast": "auto_mlforecast",
    "skforecast": "skforecast_search",
    "autogluon": "autogluon_timeseries",
    "chronos": "chronos_zero_shot",
}
TRIALS = 20
