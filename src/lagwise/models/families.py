"""The registry of model families. A family is a line here and a file in conf/model."""

from dataclasses import dataclass
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any

from lagwise.core.errors import LagwiseError, suggest

_BOTH = ("quantile", "poisson")


@dataclass(frozen=True)
class Family:
    title: str
    learner: str  # a class under lagwise.models.estimators, imported when it is first used
    # Seconds to fit a million cells (rows times features): for each tree, if it has trees.
    work: float
    likelihoods: tuple[str, ...] = ()
    estimator: str | None = None  # the scikit-learn class that the learner wraps
    is_linear: bool = False
    is_local: bool = False  # it fits a model for each series
    forecaster: str = "lag.model:LagForecaster"
    space: str = "lag.space:LagSpace"
    extra: str | None = None  # an optional library, and the extra of that name that installs it
    learners: str = "estimators"  # the package that holds its learner

    @property
    def modules(self) -> list[str]:
        """What a worker should import ahead of its first fit."""
        parts = (part for part in ("forecaster", "learner") if getattr(self, part))
        return [self._path(part).partition(":")[0] for part in parts]

    def load(self, part: str) -> Any:
        return resolve_name(self._path(part))

    def _path(self, part: str) -> str:
        folder = f"{self.learners}." * (part == "learner")
        return f"lagwise.models.{folder}{getattr(self, part)}"


def _linear(title: str, estimator: str, *likelihoods: str) -> Family:
    path = f"sklearn.linear_model.{estimator}"
    return Family(title, "linear:Linear", 0.15, likelihoods, path, is_linear=True)


def _trees(title: str, estimator: str, work: float) -> Family:
    return Family(title, "scikit:Trees", work, ("poisson",), f"sklearn.{estimator}")


def _local(title: str, forecaster: str, space: str, extra: str | None = None) -> Family:
    """A model for each series. It has no lag matrix, and its space counts its work."""
    forecaster, space = f"statistical.{forecaster}", f"statistical.space:{space}"
    return Family(title, "", 0, is_local=True, forecaster=forecaster, space=space, extra=extra)


def _classifier(title: str, learner: str, work: float) -> Family:
    """Its name must end in `_classifier`, which is how the settings know it for one."""
    forecaster, space = "classifying.model:ClassModel", "classifying.space:ClassSpace"
    title += " classifier"
    return Family(title, learner, work, forecaster=forecaster, space=space, learners="classifying")


FAMILIES = {
    "lgbm": Family("LightGBM", "lgbm:LightGBM", 0.0027, _BOTH),
    "xgboost": Family("XGBoost", "xgb:XGBoost", 0.007, _BOTH),
    "catboost": Family("CatBoost", "cat:CatBoost", 0.006, _BOTH),
    "random_forest": _trees("random forest", "ensemble.RandomForestRegressor", 0.05),
    "decision_tree": _trees("decision tree", "tree.DecisionTreeRegressor", 0.8),
    "linear": _linear("linear regression", "LinearRegression", *_BOTH),
    "ridge": _linear("ridge regression", "Ridge", *_BOTH),
    "bayesian_ridge": _linear("Bayesian ridge regression", "BayesianRidge", "quantile"),
    "sklearn": Family("your estimator", "scikit:Scikit", 1.0),
    "lgbm_classifier": _classifier("LightGBM", "lgbm:LightGBMClassifier", 0.005),
    "xgboost_classifier": _classifier("XGBoost", "xgb:XGBoostClassifier", 0.007),
    "catboost_classifier": _classifier("CatBoost", "cat:CatBoostClassifier", 0.012),
    "arima": _local("ARIMA", "arima:Arima", "ArimaSpace"),
    "prophet_xgb": _local("Prophet plus XGBoost", "hybrid:ProphetXgb", "HybridSpace", "prophet"),
    "prophet_then_xgb": _local(
        "Prophet feeding XGBoost", "hybrid:ProphetThenXgb", "HybridSpace", "prophet"
    ),
    "ar_net": _local("autoregressive network", "ar_net:ArNet", "NetSpace"),
}


def family(name: str) -> Family:
    if name not in FAMILIES:
        raise LagwiseError(
            f"model.family={name} is not known.{suggest(name, FAMILIES)} "
            f"Use one of {', '.join(FAMILIES)}."
        )
    if (extra := FAMILIES[name].extra) and find_spec(extra) is None:
        raise LagwiseError(f"model={name} needs {extra}. Run: pip install 'lagwise[{extra}]'")
    return FAMILIES[name]
