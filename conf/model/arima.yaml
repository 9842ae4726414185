# Orders are chosen for each series, within these bounds.
family: arima
max_rows: auto
encoders: []
holidays: null
params:
  max_p: {low: 1, high: 5, default: 3}
  max_d: {low: 0, high: 2, default: 2}
  max_q: {low: 1, high: 5, default: 3}
  max_P: {low: 0, high: 3, default: 1}
  max_D: {low: 0, high: 1, default: 1}
  max_Q: {low: 0, high: 3, default: 1}
