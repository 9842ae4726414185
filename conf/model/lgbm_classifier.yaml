defaults: [_classes, _self_]
family: lgbm_classifier
params:
  n_estimators: 150
  learning_rate: {low: 0.01, high: 0.15, log: true, default: 0.03}
  num_leaves: {low: 3, high: 48, log: true, default: 8}
  min_child_samples: {low: 8, high: 100, log: true, default: 20}
  colsample_bytree: {low: 0.4, high: 1.0, default: 0.7}
  reg_lambda: {low: 0.1, high: 30.0, log: true, default: 3.0}
