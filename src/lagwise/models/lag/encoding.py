"""Categorical features as numbers that every estimator can use."""

from dataclasses import dataclass

import numpy as np

from lagwise.core.arrays import Floats, Ints

_PRIOR_ROWS = 10  # a category's mean is pulled toward the overall one as if by so many rows
_MOST_CATEGORIES = 32  # of one feature, that get a column each


@dataclass(frozen=True)
class CategoryEncoding:
    """For each categorical column, a table with a row for each code, then one for any code that
    training never saw, and one for a missing value."""

    tables: dict[int, Floats]

    @classmethod
    def by_mean(cls, features: Floats, columns: list[int], labels: Floats) -> "CategoryEncoding":
        """Target encoding: each category becomes its mean label."""
        tables, overall = {}, labels.mean()
        for column in columns:
            seen = np.isfinite(features[:, column])
            codes = features[seen, column].astype(int)
            means = (np.bincount(codes, labels[seen]) + _PRIOR_ROWS * overall) / (
                np.bincount(codes) + _PRIOR_ROWS
            )
            tables[column] = np.append(means, [overall, overall])[:, None]
        return cls(tables)

    @classmethod
    def one_hot(cls, features: Floats, columns: list[int]) -> "CategoryEncoding":
        """A column for each of the commonest categories; of two, one is enough."""
        tables = {}
        for column in columns:
            codes = features[:, column]
            counts = np.bincount(codes[np.isfinite(codes)].astype(int), minlength=1)
            seen = max(1, np.count_nonzero(counts))
            kept = np.argsort(-counts, kind="stable")[
                : 1 if seen == 2 else min(seen, _MOST_CATEGORIES)
            ]
            hits = np.arange(len(counts) + 1)[:, None] == kept
            tables[column] = np.vstack([hits, np.full(len(kept), np.nan)])
        return cls(tables)

    def encode(self, features: Floats) -> Floats:
        if not self.tables:
            return features
        owners = self.owners(features.shape[1])
        encoded = features[:, owners]
        for column, table in self.tables.items():
            codes = np.nan_to_num(np.minimum(features[:, column], len(table) - 2), nan=-1)
            encoded[:, owners == column] = table[codes.astype(int)]
        return encoded

    def owners(self, width: int) -> Ints:
        """The feature that each encoded column comes from."""
        sizes = [self.tables[i].shape[1] if i in self.tables else 1 for i in range(width)]
        return np.repeat(np.arange(width), sizes)

    def state(self) -> list[list[object]]:
        return [[column, table.tolist()] for column, table in self.tables.items()]

    @classmethod
    def restored(cls, state: list[tuple[int, list[list[float]]]]) -> "CategoryEncoding":
        return cls({column: np.array(table, dtype=float) for column, table in state})
