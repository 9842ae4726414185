"""Splits, backtests, scores and the choice of a winner."""
