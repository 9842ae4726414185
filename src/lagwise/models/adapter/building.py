"""Builds a Darts model from settings, with the arguments that follow from the data."""

import inspect
from pkgutil import resolve_name
from typing import Any

from darts.models.forecasting.forecasting_model import ForecastingModel
from darts.utils.utils import ModelMode, SeasonalityMode

from lagwise.core.errors import LagwiseError, install_advice, suggest
from lagwise.core.forecasts import Task
from lagwise.core.panel import Panel
from lagwise.core.settings.model import ModelConfig
from lagwise.models.families import family

# Arguments that Darts takes as enums, and settings as their values.
_ENUMS: dict[str, Any] = {
    "trend": ModelMode,
    "seasonal": SeasonalityMode,
    "season_mode": SeasonalityMode,
}
_QUIET: dict[str, dict[str, Any]] = {
    "LightGBMModel": {"n_jobs": 1, "verbose": -1},
    "XGBModel": {"n_jobs": 1},
    "CatBoostModel": {"thread_count": 1, "allow_writing_files": False},
}
PRETRAINED_LEVELS = [0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99]


def darts_class(config: ModelConfig) -> Any:
    """A bare name is one of Darts' own. Anything but a Darts model is refused before it is
    called."""
    name = str(config.estimator or family(config.family).estimator)
    try:
        found = resolve_name(name if "." in name else f"darts.models:{name}")
    except (ImportError, AttributeError, ValueError) as error:
        raise LagwiseError(
            f"model.estimator={name} cannot be imported ({error}). Name a Darts model, such as "
            "LightGBMModel."
        ) from None
    if not (inspect.isclass(found) and issubclass(found, ForecastingModel)):
        advice = f" If it needs PyTorch: {install_advice('pretrained')}" if "." not in name else ""
        raise LagwiseError(f"model.estimator={name} is not an installed Darts model.{advice}")
    return found


def check_params(config: ModelConfig) -> None:
    kind = darts_class(config)
    accepted = inspect.signature(kind.__init__).parameters
    if not any(one.kind is one.VAR_KEYWORD for one in accepted.values()):
        for name in sorted(config.params.keys() - accepted.keys()):
            raise LagwiseError(
                f"model.params.{name} is not a parameter of "
                f"{kind.__name__}.{suggest(name, accepted)}"
            )
    if "accept_license" in accepted and not config.params.get("accept_license"):
        raise LagwiseError(
            f"{kind.__name__}'s weights have a licence of their own. Read it, and if you accept "
            "it, set model.params.accept_license=true."
        )


def build(config: ModelConfig, task: Task, panel: Panel, length: int, positive: bool = True) -> Any:
    """For series of `length` steps. A multiplicative season needs them to be `positive`."""
    kind = darts_class(config)
    accepted = inspect.signature(kind.__init__).parameters
    params = {
        k: v for k, v in _defaults(kind, config, task, panel, length).items() if k in accepted
    }
    params |= _QUIET.get(kind.__name__, {}) | config.params
    if isinstance(span := params.get("lags_future_covariates"), dict) and span.keys() <= {
        "past",
        "future",
    }:
        params["lags_future_covariates"] = (span.get("past", 0), span.get("future", 0))
    if is_torch(kind):
        quiet = {"enable_progress_bar": False, "enable_model_summary": False, "logger": False}
        params = {"random_state": task.seed, "pl_trainer_kwargs": quiet} | params
    if kind.__name__ in ("ExponentialSmoothing", "Theta", "FourTheta"):
        params |= _modes(params, accepted, length >= 2 * panel.season > 2, positive)
    return kind(**params)


def is_torch(kind: type) -> bool:
    return any(base.__name__ == "TorchForecastingModel" for base in kind.__mro__)


def is_pretrained(kind: type) -> bool:
    return any(base.__name__ == "FoundationModel" for base in kind.__mro__)


def _defaults(
    kind: type, config: ModelConfig, task: Task, panel: Panel, length: int
) -> dict[str, Any]:
    n = task.gap + task.horizon
    window = max(1, min(max(2 * panel.season, 12), 336, (length - n) // 2))
    defaults: dict[str, Any] = {
        **dict.fromkeys(
            ("seasonal_periods", "seasonality_period", "season_length", "K"), panel.season
        ),
        **dict.fromkeys(("lags", "input_chunk_length"), window),
        "lags_past_covariates": min(3, window) if len(panel.past) else None,
        "lags_future_covariates": [0] if len(panel.future) else None,
        "output_chunk_length": n,
        "random_state": task.seed,
    }
    if is_pretrained(kind):
        from darts.utils.likelihood_models import QuantileRegression

        levels = PRETRAINED_LEVELS if kind.__name__ == "Chronos2Model" else PRETRAINED_LEVELS[2:-2]
        defaults |= {
            "input_chunk_length": (1, min(length, 2048)),
            "likelihood": QuantileRegression(levels),
        }
    return defaults


def _modes(params: dict[str, Any], accepted: Any, seasonal: bool, positive: bool) -> dict[str, Any]:
    """A season needs two cycles of it."""
    modes = {}
    for name in _ENUMS.keys() & accepted.keys():
        mode = params.get(name, accepted[name].default.value)
        mode = "additive" if mode == "multiplicative" and not positive else mode
        modes[name] = _ENUMS[name](mode if seasonal or name == "trend" else None)
    return modes | ({"damped": False} if modes.get("trend") is ModelMode.NONE else {})
