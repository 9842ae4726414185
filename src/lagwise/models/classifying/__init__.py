"""Targets that are labels. Where forecasts have an axis of targets, these have one of classes."""
