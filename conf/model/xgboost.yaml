defaults: [_lags, _self_]
family: xgboost
pooled:
  linear: {low: 0.05, high: 0.4, default: 0.2}
  network: auto
params:
  n_estimators: 120
  learning_rate: {low: 0.06, high: 0.2, log: true, default: 0.12}
  max_depth: {low: 3, high: 7, default: 6}
  min_child_weight: {low: 20, high: 120, log: true, default: 40}
  colsample_bytree: {low: 0.15, high: 0.4, log: true, default: 0.3}
  max_bin: 64
