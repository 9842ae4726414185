# A trend, Fourier seasons and a small autoregressive network. It is not NeuralProphet.
family: ar_net
max_rows: auto
encoders: []
holidays: null
params:
  lags: {low: 7, high: 30, default: 14}
  epochs: {low: 50, high: 200, default: 60}
  learning_rate: {low: 0.001, high: 0.1, log: true, default: 0.01}
  batch_size: {low: 16, high: 128, default: 64}
  hidden_layers: {low: 0, high: 2, default: 0}
