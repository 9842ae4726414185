"""Any estimator with scikit-learn's `fit`, `predict` and `get_params`."""

import inspect
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.errors import LagwiseError
from lagwise.core.forecasts import Native, State, Trusted
from lagwise.models.estimators.base import Learner, TrainingRows
from lagwise.models.trust import require_trust

_BACKGROUND = 16  # training rows that the model-agnostic explainer compares with
_CELLS_AT_ONCE = 2_000_000  # a call to an estimator costs much, however few rows it is given
_SLOW_WITH_WEIGHTS = ("HistGradientBoostingRegressor",)  # its binning then takes most of a fit


def estimator_class(path: str | None) -> type:
    """The class at a dotted path. Anything but an estimator is refused before it is called."""
    try:
        found = resolve_name(path or "")
    except (ImportError, AttributeError, ValueError) as error:
        raise LagwiseError(
            f"model.estimator={path} cannot be imported ({error}). "
            "Give a class's full name, such as sklearn.svm.SVR."
        ) from None
    methods = ("fit", "predict", "get_params")
    if not (inspect.isclass(found) and all(callable(getattr(found, m, None)) for m in methods)):
        raise LagwiseError(f"model.estimator={path} is not a class with {', '.join(methods)}.")
    return found


class Scikit(Learner):
    """Missing features are filled with their training means."""

    method = "sampled, model-agnostic SHAP"
    has_log_link = False

    def check(self) -> None:
        accepted = inspect.signature(estimator_class(self.spec.estimator)).parameters
        if not any(p.kind is p.VAR_KEYWORD for p in accepted.values()):
            self._refuse_unknown(accepted, str(self.spec.estimator))

    def fit(self, rows: TrainingRows) -> Self:
        seen = np.isfinite(rows.features)
        totals = np.where(seen, rows.features, 0).sum(axis=0, dtype=float)
        self._means = totals / np.maximum(seen.sum(axis=0), 1)
        features = self._prepare(rows.features, fitting=True)
        self._background = features[np.linspace(0, len(features) - 1, _BACKGROUND).astype(int)]
        self._model = self._train(TrainingRows(features, rows.labels, rows.weights))
        return self

    def predict(self, features: Floats) -> Floats:
        return self._predict(self._prepare(features))

    def contributions(self, features: Floats) -> Floats:
        """Shapley values by sampled permutations (Štrumbelj and Kononenko), in batches.

        shap's own explainer calls the estimator once for each row, which is many times slower.
        """
        features, rng = self._prepare(features), np.random.default_rng(self.spec.seed)
        width = features.shape[1]
        shares = np.zeros((len(features), width + 1))
        size = max(1, _CELLS_AT_ONCE // width**2)
        for start in self._background:
            order = rng.permutation(width)
            changed = order.argsort() < np.arange(width + 1)[:, None]  # by stage and feature
            for rows in (slice(low, low + size) for low in range(0, len(features), size)):
                walks = np.where(changed, features[rows, None], start)
                stages = self._predict(walks.reshape(-1, width)).reshape(-1, width + 1)
                shares[rows, order] += np.diff(stages)
                shares[rows, -1] += stages[:, 0]
        return shares / len(self._background)

    def state(self) -> State:
        import skops.io

        return {
            "estimator": Native("skops", skops.io.dumps(self._model)),
            "means": self._means.tolist(),
            "background": self._background.tolist(),
        }

    def restore(self, state: State, trusted: Trusted) -> Self:
        import skops.io

        saved = state["estimator"].content
        types = skops.io.get_untrusted_types(data=saved)
        require_trust(types, trusted)
        self._model = skops.io.loads(saved, trusted=types)
        self._means, self._background = np.array(state["means"]), np.array(state["background"])
        return self

    def _prepare(self, features: Floats, fitting: bool = False) -> Floats:
        return np.where(np.isfinite(features), features, self._means)

    def _predict(self, features: Floats) -> Floats:
        return np.asarray(self._model.predict(features), dtype=float).ravel()

    def _train(self, rows: TrainingRows, **ours: Any) -> Any:
        kind = estimator_class(self.spec.estimator)
        accepted = inspect.signature(kind).parameters
        ours |= {"random_state": self.spec.seed, "n_jobs": 1}
        model = kind(**{k: v for k, v in ours.items() if k in accepted} | self.spec.params)
        weighs = "sample_weight" in inspect.signature(model.fit).parameters
        if weighs and kind.__name__ not in _SLOW_WITH_WEIGHTS:
            model.fit(rows.features, rows.labels, sample_weight=rows.weights)
        else:  # a light row is left out by chance instead
            chances = rows.weights / np.median(rows.weights)
            kept = rows[np.random.default_rng(self.spec.seed).random(len(chances)) < chances]
            model.fit(kept.features, kept.labels)
        return model


class Trees(Scikit):
    method = Learner.method

    def _train(self, rows: TrainingRows, **ours: Any) -> Any:
        criterion = "poisson" if self.spec.loss == "poisson" else f"{self.spec.loss}_error"
        return super()._train(rows, criterion=criterion)

    def contributions(self, features: Floats) -> Floats:
        import shap

        explainer = shap.TreeExplainer(self._model)
        shares = explainer.shap_values(self._prepare(features), check_additivity=False)
        return np.column_stack([shares, np.resize(explainer.expected_value, len(features))])
