defaults: [_lags, _self_]
family: bayesian_ridge
params:
  lambda_1: {low: 1.0e-6, high: 1000.0, log: true, default: 1.0e-6}
