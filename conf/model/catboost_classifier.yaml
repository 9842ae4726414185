defaults: [_classes, _self_]
family: catboost_classifier
params:
  n_estimators: 200
  learning_rate: {low: 0.015, high: 0.2, log: true, default: 0.05}
  depth: {low: 3, high: 7, default: 4}
  l2_leaf_reg: {low: 1.0, high: 30.0, log: true, default: 3.0}
  border_count: 63
