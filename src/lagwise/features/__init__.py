"""What models read: lags, seasons, covariates, the calendar, events and repairs."""
