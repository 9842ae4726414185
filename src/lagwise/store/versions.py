"""The installed versions of what a score depends on."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

_PACKAGES = (
    *("lagwise", "darts", "numpy", "pandas", "scipy", "scikit-learn", "statsmodels", "holidays"),
    *("lightgbm", "xgboost", "xgboost-cpu", "catboost", "shap", "prophet", "torch"),
)


def library_versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found
