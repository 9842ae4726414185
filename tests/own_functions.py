"""What a user might write in a module of their own."""

import numpy as np

SEEN = []


def squared_price(window, covariates):
    SEEN.append((window, covariates))
    return (covariates["price"][-1] - 2) ** 2


def shortfall(actual, forecast):
    """Running out costs three times as much as having too many."""
    return np.mean(np.maximum(3 * (actual - forecast), forecast - actual))
