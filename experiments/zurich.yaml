# @package _global_
# Zurich's grid load, with the weather taken as known ahead, as a weather forecast would be.
# Darts downloads the data once; add data.path=FILE to read a local copy instead.
horizon: 24
data:
  dataset: ElectricityConsumptionZurichDataset
  target: Value_NE5
  future_covariates: ["T [°C]", "StrGlo [W/m2]", "RainDur [min]"]
  start: "2017-01-01"
  end: "2019-01-31"
  freq: h
  aggregate: mean
backtest:
  end: "2018-10-31"
