defaults: [_lags, _self_]
family: catboost
pooled:
  linear: {low: 0.05, high: 0.4, default: 0.2}
  network: auto
params:
  n_estimators: 200
  learning_rate: {low: 0.06, high: 0.2, log: true, default: 0.12}
  depth: {low: 4, high: 7, default: 6}
  rsm: {low: 0.12, high: 0.35, log: true, default: 0.2}
  border_count: 63
