"""Lag models: Darts regression models around our two multi-output estimators."""
