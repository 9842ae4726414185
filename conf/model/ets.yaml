# Darts' ExponentialSmoothing, fitted to each series at each origin.
family: ets
max_rows: auto
holidays: null
params:
  trend: {choices: [additive, null]}
  damped: true
  seasonal: {choices: [multiplicative, additive]}
