"""Splits, baselines and tables for a target of labels."""
