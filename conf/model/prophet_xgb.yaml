# Prophet, plus XGBoost on its residuals.
family: prophet_xgb
max_rows: auto
encoders: auto
holidays: null
params:
  changepoint_prior_scale: {low: 0.01, high: 0.5, log: true, default: 0.05}
  seasonality_prior_scale: {low: 0.1, high: 10.0, log: true, default: 10.0}
  changepoint_range: {low: 0.4, high: 0.9, default: 0.8}
  n_estimators: {low: 50, high: 500, default: 150}
  max_depth: {low: 4, high: 20, default: 4}
  # Every series keeps its own trees, and larger ones only learn its noise.
  max_leaves: 32
  learning_rate: {low: 0.001, high: 0.3, log: true, default: 0.05}
  min_child_weight: {low: 1, high: 12, default: 6}
  subsample: {low: 0.6, high: 1.0, default: 0.8}
  colsample_bytree: {low: 0.5, high: 1.0, default: 1.0}
  gamma: {low: 0.001, high: 5.0, log: true, default: 1.0}
