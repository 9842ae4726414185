defaults: [_lags, _self_]
family: sklearn
# Any class with fit, predict and get_params. Its own parameters go under params.
estimator: sklearn.ensemble.HistGradientBoostingRegressor
loss: null  # the class has its own
max_rows: 10000
