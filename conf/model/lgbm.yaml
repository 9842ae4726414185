defaults: [_lags, _self_]
family: lgbm
pooled:
  linear: {low: 0.0, high: 0.6, default: 0.3}
  correct: {choices: [false, true]}
params:
  n_estimators: 150
  learning_rate: {low: 0.04, high: 0.15, log: true, default: 0.08}
  num_leaves: {low: 8, high: 64, log: true, default: 31}
  min_child_samples: {low: 20, high: 200, log: true, default: 40}
  colsample_bytree: {low: 0.2, high: 0.6, default: 0.4}
  extra_trees: {choices: [false, true]}
  max_bin: 63
