"""The registry of model families. A family is a line here and a file in conf/model."""

from dataclasses import dataclass
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any

from lagwise.core.errors import LagwiseError, install_advice, suggest

_ALL = ("quantile", "poisson", "tweedie")


@dataclass(frozen=True)
class Family:
    """Its classes are named by their place under lagwise.models, and imported when first used."""

    title: str
    learner: str = ""
    # Seconds to fit a million cells (rows times features): for each tree, if it has trees.
    work: float = 0.0
    likelihoods: tuple[str, ...] = ()
    estimator: str | None = None  # the class that it wraps
    is_linear: bool = False
    is_local: bool = False  # it fits a model for each series
    forecaster: str = "lag.forecaster:LagForecaster"
    head: str = "lag.regression:RegressionHead"
    space: str = "lag.space:LagSpace"
    is_anchored: bool = False  # on scarce data it shares the winner with exponential smoothing
    prior: float = 0.0  # its share of the winner under model=auto, before any backtest
    needs: tuple[str, str] | None = None  # an optional library, and the extra that installs it

    @property
    def modules(self) -> list[str]:
        """What a worker should import ahead of its first fit."""
        paths = (self.forecaster, *((self.head, self.learner) if self.learner else ()))
        return [f"lagwise.models.{path.partition(':')[0]}" for path in ("darts_api.blend", *paths)]

    def load(self, part: str) -> Any:
        return resolve_name(f"lagwise.models.{getattr(self, part)}")


def _linear(title: str, estimator: str, *likelihoods: str) -> Family:
    path = f"sklearn.linear_model.{estimator}"
    return Family(title, "estimators.linear:Linear", 0.15, likelihoods, path, is_linear=True)


def _trees(title: str, estimator: str, work: float) -> Family:
    return Family(title, "estimators.scikit:Trees", work, ("poisson",), f"sklearn.{estimator}")


def _local(title: str, forecaster: str, space: str, needs: tuple[str, str] | None = None) -> Family:
    """A model for each series. It has no lag matrix, and its space counts its work."""
    forecaster, space = f"statistical.{forecaster}", f"statistical.space:{space}"
    return Family(title, is_local=True, forecaster=forecaster, space=space, needs=needs)


def _classifier(title: str, learner: str, work: float) -> Family:
    """Its name must end in `_classifier`, which is how the settings know it for one."""
    head, space = "lag.classification:ClassificationHead", "lag.class_space:ClassSpace"
    return Family(f"{title} classifier", f"estimators.{learner}", work, head=head, space=space)


def _window(title: str, forecaster: str) -> Family:
    return Family(title, forecaster=f"baselines:{forecaster}", space="baselines:WindowSpace")


def _darts(title: str, estimator: str | None, work: float, **more: Any) -> Family:
    """Its work is the seconds that a forecast from a thousand values takes."""
    forecaster, space = "adapter.forecaster:DartsForecaster", "adapter.space:DartsSpace"
    return Family(title, work=work, estimator=estimator, forecaster=forecaster, space=space, **more)


_PROPHET = ("prophet", "prophet")
FAMILIES = {
    "lgbm": Family("LightGBM", "estimators.lgbm:LightGBM", 0.0027, _ALL, is_anchored=True),
    "xgboost": Family("XGBoost", "estimators.xgb:XGBoost", 0.007, _ALL, is_anchored=True),
    "catboost": Family("CatBoost", "estimators.cat:CatBoost", 0.006, _ALL, is_anchored=True),
    "random_forest": _trees("random forest", "ensemble.RandomForestRegressor", 0.05),
    "decision_tree": _trees("decision tree", "tree.DecisionTreeRegressor", 0.8),
    "linear": _linear("linear regression", "LinearRegression", *_ALL),
    "ridge": _linear("ridge regression", "Ridge", *_ALL),
    "bayesian_ridge": _linear("Bayesian ridge regression", "BayesianRidge", "quantile"),
    "sklearn": Family("your estimator", "estimators.scikit:Scikit", 1.0),
    "lgbm_classifier": _classifier("LightGBM", "lgbm:LightGBM", 0.005),
    "xgboost_classifier": _classifier("XGBoost", "xgb:XGBoost", 0.007),
    "catboost_classifier": _classifier("CatBoost", "cat:CatBoost", 0.012),
    "smoothing": _window("exponential smoothing", "Smoothing"),
    "fast_theta": _window("the Theta method", "Theta"),
    "naive": _window("the last value", "Naive"),
    "seasonal_naive": _window("the last season", "SeasonalNaive"),
    "recent_mean": _window("the recent mean", "Flat"),
    "tsb": _window("the TSB method", "Tsb"),
    "zero": _window("zero", "Zero"),
    "darts": _darts("a Darts model", None, 0.05),
    "ets": _darts("Holt-Winters smoothing", "ExponentialSmoothing", 0.3, is_local=True),
    "theta": _darts("Darts' Theta", "Theta", 0.04, is_local=True),
    "chronos2": _darts("Chronos-2", "Chronos2Model", 0.3, prior=0.5, needs=("torch", "pretrained")),
    "arima": _local("ARIMA", "arima:Arima", "ArimaSpace"),
    "prophet_xgb": _local("Prophet plus XGBoost", "hybrid:ProphetXgb", "HybridSpace", _PROPHET),
    "prophet_then_xgb": _local(
        "Prophet feeding XGBoost", "hybrid:ProphetThenXgb", "HybridSpace", _PROPHET
    ),
    "ar_net": _local("autoregressive network", "ar_net:ArNet", "NetSpace"),
}


def is_installed(name: str) -> bool:
    needs = FAMILIES[name].needs
    return needs is None or find_spec(needs[0]) is not None


def family(name: str) -> Family:
    if name not in FAMILIES:
        raise LagwiseError(
            f"model.family={name} is not known.{suggest(name, FAMILIES)} "
            f"Use one of {', '.join(FAMILIES)}."
        )
    if (needs := FAMILIES[name].needs) and not is_installed(name):
        raise LagwiseError(f"model={name} needs {needs[0]}. {install_advice(needs[1])}")
    return FAMILIES[name]
