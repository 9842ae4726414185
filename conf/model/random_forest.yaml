defaults: [_lags, _self_]
family: random_forest
loss: squared
max_rows: 12000
params:
  n_estimators: 40
  max_depth: {low: 6, high: 14, default: 11}
  min_samples_leaf: {low: 3, high: 40, log: true, default: 8}
  max_features: {low: 0.1, high: 0.4, default: 0.2}
  max_samples: 0.5
