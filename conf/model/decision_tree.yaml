defaults: [_lags, _self_]
family: decision_tree
loss: squared
max_rows: 15000
params:
  max_depth: {low: 3, high: 12, default: 8}
  min_samples_leaf: {low: 5, high: 200, log: true, default: 30}
