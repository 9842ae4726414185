"""Quantiles and their calibration."""
