# Shared by every classifier. `auto` follows from the data; docs/classification.md says how.
lags: auto
lags_past_covariates: auto
lags_future_covariates: auto
multi_models: pooled
encoders: auto
holidays: null
max_rows: 60000
half_life: null
