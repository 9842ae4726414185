"""Which forecasts are explained, and their contributions as users read them."""
