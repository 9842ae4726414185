"""Folds, models, intervals and explanations. Darts and the boosters are imported late, by the
modules that fit, so that a process which only directs the work never pays for them."""
