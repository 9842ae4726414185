"""Which series each row belongs to."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, Ints
from lagwise.data.cells import as_text, distinct
from lagwise.data.limits import MAX_SERIES, check_limit
from lagwise.data.table import Table, listing


@dataclass(frozen=True, eq=False)
class Ids:
    """Row i belongs to series `codes[i]`. `keys` has a row of text per series, sorted."""

    codes: Ints
    keys: pd.DataFrame

    def labels(self, names: tuple[str, ...]) -> list[str]:
        """Each series' id over some of the id columns, joined so that no two collide."""
        if len(names) == 1:
            return list(self.keys[names[0]])
        return [
            "/".join(part.replace("\\", "\\\\").replace("/", "\\/") for part in row)
            for row in self.keys[list(names)].to_numpy()
        ]

    def per_series(self, table: Table, name: str, values: Floats, remedy: str) -> Floats:
        """The one value that each series has in a static column."""
        seen = np.isfinite(values)
        single = np.full(len(self.keys), np.nan)
        single[self.codes[seen][::-1]] = values[seen][::-1]
        changed = seen & (values != single[self.codes])
        if changed.any():
            series = np.unique(self.codes[changed])
            names = np.array(self.labels(tuple(self.keys.columns)), dtype=object)[series]
            where = f"within series {listing(names, 3)}" if len(self.keys.columns) else "over time"
            raise table.fault(name, changed, f"is given as static but changes {where}", remedy)
        return single


def read_ids(table: Table, names: tuple[str, ...]) -> Ids:
    codes = np.zeros(len(table.frame), dtype=np.int64)
    keys = pd.DataFrame(index=range(1))
    for name in names:
        own, labels = _read_column(table, name)
        codes, pairs = pd.factorize(codes * len(labels) + own, sort=True)
        keys = keys.iloc[pairs // len(labels)].reset_index(drop=True)
        keys[name] = labels[pairs % len(labels)]
    check_limit(len(keys), MAX_SERIES, "series", "Check that data.id names the right columns.")
    return Ids(codes, keys)


def _read_column(table: Table, name: str) -> tuple[Ints, pd.Index]:
    codes, values = distinct(table.column(name))
    text = as_text(values).str.normalize("NFC").str.strip("\x00\u200b\ufeff")
    if (empty := (text == "").to_numpy(dtype=bool)).any():
        raise table.fault(name, empty[codes], "has rows with no id", "Fill or remove them.")
    if (alike := text.duplicated(keep=False).to_numpy()).any():
        firsts = ~pd.Series(codes).duplicated().to_numpy()
        what = "has ids that differ only in spaces, invisible characters or type"
        raise table.fault(name, alike[codes] & firsts, what, "Spell each id in one way.")
    ranks, labels = pd.factorize(text, sort=True)
    return ranks[codes], labels
