# Shared by every lag model. `auto` is a search space that follows from the data.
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
