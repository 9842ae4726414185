# LightGBM's search, and beside it each other family that is installed and affordable.
defaults: [lgbm, _self_]
also:
  - {family: chronos2, max_rows: 2048}
  - {family: catboost, params: {n_estimators: 200, learning_rate: 0.12, rsm: 0.2, border_count: 63}}
  - {family: ridge, params: {alpha: 30.0}}
  - {family: arima}
  - {family: ets, params: {damped: true, seasonal: multiplicative}}
