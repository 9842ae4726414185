"""Imports LightGBM without its scikit-learn interface, which is a third of a worker's start.

The process then has no `LGBMRegressor`, so only a worker that runs nothing but our own models may
import this.
"""

import sys
from importlib import import_module

if "sklearn" not in sys.modules:
    sys.modules["sklearn"] = None  # type: ignore[assignment]  # Python's way to fail an import
    try:
        import_module("lightgbm")
    finally:
        del sys.modules["sklearn"]
