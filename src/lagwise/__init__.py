"""Tuned, explained and honestly scored Darts forecasts."""
