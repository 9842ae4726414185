"""A user's estimator with nothing but the three methods."""

import numpy as np


class LeastSquares:
    def __init__(self, penalty=1.0):
        self.penalty = penalty

    def get_params(self, deep=True):
        return {"penalty": self.penalty}

    def fit(self, X, y):
        X = np.column_stack([X, np.ones(len(X))])
        self.slopes = np.linalg.solve(X.T @ X + self.penalty * np.eye(X.shape[1]), X.T @ y)

    def predict(self, X):
        return X @ self.slopes[:-1] + self.slopes[-1]
