"""Which series each row belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, Ints
from lagwise.core.panel import Panel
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


def with_one_spelling(table: Table, names: tuple[str, ...], times: Ints) -> Table:
    """Ids that differ only in letter case become one, unless they have rows at the same time."""
    columns = {name: _read_column(table, name) for name in names}
    groups = {name: pd.factorize(labels.str.casefold())[0] for name, (_, labels) in columns.items()}
    for name in (name for name in names if not pd.Index(groups[name]).is_unique):
        codes, labels = columns[name]
        cells = [times, *(groups[other][own] for other, (own, _) in columns.items())]
        collides = (pd.Series(codes).groupby(cells).transform("nunique") > 1).to_numpy()
        apart = np.isin(groups[name], groups[name][codes[collides]])
        commonest = pd.Series(np.bincount(codes)).groupby(groups[name]).transform("idxmax")
        spelling = np.where(apart, np.arange(len(labels)), commonest)
        twins = pd.Index(groups[name]).duplicated(keep=False)
        if (merged := twins & ~apart).any():
            table.note(
                f"Ids that differ only in letter case, and share no time, are one series: "
                f"{listing(labels[merged], 20)}."
            )
        if apart.any():
            table.note(
                f"Ids that differ only in letter case, but share times, stay apart: "
                f"{listing(labels[apart], 20)}."
            )
        table = replace(table, frame=table.frame.assign(**{name: labels[spelling[codes]]}))
    return table


def match_ids(wanted: Sequence[str], known: Sequence[str]) -> Ints:
    """Each id's place in `known`, or -1. Letter case is ignored where that leaves one match."""
    exact = pd.Index(known).get_indexer(wanted)
    ours, theirs = (pd.Index(ids).str.casefold() for ids in (wanted, known))
    single = np.flatnonzero(~theirs.duplicated(keep=False))
    loose = np.append(single, -1)[theirs[single].get_indexer(ours)]
    return np.where((exact < 0) & ~ours.duplicated(keep=False), loose, exact)


def with_saved_ids(panel: Panel, like: Panel) -> Panel:
    """Newer data's ids as the run spells them, with a note on each that it does not know."""
    places = match_ids(panel.ids, like.ids)
    ids = tuple(like.ids[at] if at >= 0 else own for own, at in zip(panel.ids, places, strict=True))
    notes = list(panel.notes)
    if respelled := [own for own, saved in zip(panel.ids, ids, strict=True) if own != saved]:
        notes.append(f"Ids that are the run's in another letter case: {listing(respelled, 50)}.")
    if unknown := [own for own, at in zip(ids, places, strict=True) if at < 0]:
        notes.append(
            f"Series that the run does not know have only their own rows to go on: "
            f"{listing(unknown, 50)}."
        )
    return replace(panel, ids=ids, notes=tuple(notes))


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
