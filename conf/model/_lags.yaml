# Shared by every lag model. `auto` follows from the data; docs/models.md says how.
lags: auto
lags_past_covariates: auto
lags_future_covariates: auto
output_chunk_length: auto
output_chunk_shift: 0
multi_models: auto
likelihood: null
transform: auto
encoders: auto
holidays: null
loss: auto
max_rows: 20000
half_life: {low: 0.15, high: 2.0, log: true, default: 0.4}
pooled:
  level: auto
