defaults: [_classes, _self_]
family: xgboost_classifier
params:
  n_estimators: 150
  learning_rate: {low: 0.01, high: 0.15, log: true, default: 0.04}
  max_depth: {low: 2, high: 7, default: 3}
  min_child_weight: {low: 0.5, high: 12.0, log: true, default: 2.0}
  colsample_bytree: {low: 0.4, high: 1.0, default: 0.7}
  reg_lambda: {low: 0.1, high: 30.0, log: true, default: 3.0}
