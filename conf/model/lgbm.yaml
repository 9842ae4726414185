defaults: [_lags, _self_]
family: lgbm
pooled:
  linear: {low: 0.05, high: 0.4, default: 0.2}
  network: auto
params:
  n_estimators: 100
  learning_rate: {low: 0.07, high: 0.16, log: true, default: 0.1}
  num_leaves: {low: 12, high: 64, log: true, default: 31}
  min_child_samples: {low: 20, high: 120, log: true, default: 40}
  colsample_bytree: {low: 0.14, high: 0.35, log: true, default: 0.2}
  extra_trees: auto
  max_bin: 31
