defaults: [_lags, _self_]
family: ridge
params:
  alpha: {low: 0.1, high: 3000.0, log: true, default: 30.0}
