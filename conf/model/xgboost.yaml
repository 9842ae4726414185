defaults: [_lags, _self_]
family: xgboost
pooled:
  linear: {low: 0.0, high: 0.6, default: 0.3}
  correct: {choices: [false, true]}
params:
  n_estimators: 150
  learning_rate: {low: 0.04, high: 0.15, log: true, default: 0.08}
  max_depth: {low: 3, high: 7, default: 6}
  min_child_weight: {low: 20, high: 200, log: true, default: 40}
  colsample_bytree: {low: 0.2, high: 0.6, default: 0.4}
  max_bin: 64
