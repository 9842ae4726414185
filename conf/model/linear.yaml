defaults: [_lags, _self_]
family: linear
