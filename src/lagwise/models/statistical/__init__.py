"""ARIMA, the Prophet hybrids and the autoregressive network: a model for each series and target."""
