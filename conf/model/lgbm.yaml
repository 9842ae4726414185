defaults: [_lags, _self_]
family: lgbm
pooled:
  linear: {low: 0.0, high: 0.6, default: 0.35}
params:
  n_estimators: 250
  learning_rate: {low: 0.045, high: 0.14, log: true, default: 0.075}
  num_leaves: {low: 12, high: 64, log: true, default: 31}
  min_child_samples: {low: 20, high: 120, log: true, default: 40}
  colsample_bytree: {low: 0.14, high: 0.35, log: true, default: 0.2}
  extra_trees: {choices: [true, false]}
  max_bin: 63
