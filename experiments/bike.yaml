# @package _global_
# Hourly bike rentals in Washington, DC: give data.path, your copy of the UCI data set's hour.csv.
# A random forest on log1p of the count, searched coarse then fine over depth and share of features.
# Splits are in time order, so the score is not comparable with those of shuffled splits.
defaults:
  - override /model: random_forest
  - override /search: refine
horizon: 24
metric: rmsle
data:
  time: [dteday, hr]
  # casual and registered sum to the count, so they have no role.
  target: cnt
  # The file holds the weather that was observed, which nobody knows a day ahead.
  past_covariates: [temp, hum, windspeed, weathersit]
model:
  transform: log1p
  multi_models: pooled
  encoders: [hour, dayofweek, month]
  holidays: US-DC
  half_life: 0.6
  pooled: {level: season}
  params:
    max_depth: {low: 4, high: 20, default: 11}
    max_features: {low: 0.1, high: 0.6, default: 0.2}
    min_samples_leaf: 8
