"""The pages that describe the program. Keys and defaults come from the settings themselves."""

import json
import sys
import textwrap
from typing import Literal, get_args, get_origin

import yaml
from pydantic.fields import FieldInfo

from lagwise.api.configs import GROUPS, options
from lagwise.core.settings import Settings
from lagwise.core.settings.model import ModelConfig

_INTRODUCTION = """\
Lagwise turns a table of time series into a tuned Darts model, an honest score, a forecast and an
explanation. `lagwise` and `python -m run` are the same program.

Examples
  lagwise                                                 the built-in demo
  lagwise data.path=sales.csv data.target=sales data.id=store horizon=28
  lagwise -m model=lgbm,xgboost,catboost                  a sweep, with a comparison page
  lagwise command=forecast run_dir=DIR data.path=newer.csv out=next.csv
  lagwise command=update run_dir=DIR data.path=today.csv  score, refit if due, forecast
  lagwise command=whatif run_dir=DIR whatif.scale.price=0.9
  lagwise command=explain run_dir=DIR "explain.at=2024-03-01 17:00" out=why.html
  lagwise command=counterfactual data.path=sales.csv intervention=2024-03-01
  lagwise command=report run_dir=DIR                      redraw the report
  lagwise DIR/best.yaml                                   refit a run's winner, with no search

Options
  -m, --multirun      Run every combination of the values that commas separate.
  --config-dir DIR    Look in DIR/model, DIR/data, DIR/experiments ... before the packaged configs.
  --cfg job           Print the settings instead of running.
  --version           Print the version.
"""

_VALUES = """\
Each model.* value is a constant, a range or choices. Put double quotes around brackets and spaces:
  model.lags=24   "model.params.num_leaves={low:8,high:64,log:true}"
  "model.lags={choices:[[-7,-14],[-7]]}"   "data.past_covariates=['T [°C]',wind]"
"""

_KEY_WIDTH = 30


def help_page() -> str:
    groups = [_entry(f"{group}=", ", ".join(options(group))) for group in GROUPS]
    keys = [_entry(key, _meaning(field)) for key, field in Settings.leaves() if key != "model"]
    model = [_entry(key, field.description or "") for key, field in ModelConfig.leaves("model.")]
    return "\n".join(
        [_INTRODUCTION, "Configs", *groups, "", "Settings", *keys, "", "Model", *model, "", _VALUES]
    )


def settings_page(settings: Settings) -> str:
    is_unicode = (sys.stdout.encoding or "").lower() == "utf-8"  # else YAML's own escapes
    return yaml.safe_dump(
        settings.model_dump(mode="json"), allow_unicode=is_unicode, sort_keys=False
    )


def version_line() -> str:
    from importlib.metadata import version

    return f"lagwise {version('lagwise')}"


def _meaning(field: FieldInfo) -> str:
    parts = [field.description or ""]
    if get_origin(field.annotation) is Literal:
        parts.append(f"One of {', '.join(get_args(field.annotation))}.")
    if field.default not in (None, ()):
        default = json.dumps(field.default, separators=(",", ":")).strip('"')
        parts.append(f"Default: {default}.")
    return " ".join(parts).strip()


def _entry(key: str, text: str) -> str:
    lines = textwrap.wrap(text, 96 - _KEY_WIDTH)
    return (f"  {key:<{_KEY_WIDTH}}" + ("\n  " + " " * _KEY_WIDTH).join(lines)).rstrip()
