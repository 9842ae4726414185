defaults: [_lags]
family: lgbm
params:
  n_estimators: {low: 100, high: 400, log: true, default: 200}
  learning_rate: {low: 0.03, high: 0.15, log: true, default: 0.07}
  num_leaves: {low: 8, high: 96, log: true, default: 31}
