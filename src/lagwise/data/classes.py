"""A target that holds labels: its classes and their order."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats
from lagwise.core.errors import LagwiseError
from lagwise.core.panel import Column, Columns, Panel, folded
from lagwise.core.settings.data import DataSettings
from lagwise.data.cells import BOOLEANS, read_labels
from lagwise.data.roles import without_role
from lagwise.data.table import Table, listing

MAX_CLASSES = 50
_FEWEST_ROWS = 20  # that it takes for a perfect match to be suspect


def for_classes(table: Table, settings: DataSettings) -> DataSettings:
    """The settings with their one target. Any column could hold labels, so few can be inferred."""
    target = settings.target or tuple(without_role(table, settings))
    if len(target) != 1:
        raise LagwiseError(
            f"A classifier takes one column of labels, which in {table.name} could be "
            f"{listing(target, 20) or 'none'}. Name it with data.target=NAME."
        )
    if settings.aggregate not in (None, "first", "last", "max", "min"):
        raise LagwiseError(
            f"Labels have no {settings.aggregate}. Set data.aggregate=last, first, max or min."
        )
    return settings.model_copy(update={"target": target})


def read_classes(table: Table, settings: DataSettings, like: Panel | None) -> tuple[Column, Floats]:
    """A code per row. Of two classes, the positive one is last; a saved run's keep their codes."""
    name = settings.target[0]
    values, spelled = read_labels(table.column(name), verbatim=False)
    known = like.classes if like else ()
    saved = {_key(label): label for label in known}
    labels = [saved.get(_key(label), _plain(label)) for label in spelled]
    numbers = all(_number(label) is not None for label in labels)
    classes = (*known, *sorted(set(labels) - set(known), key=float if numbers else folded))
    if not 2 <= len(classes) <= MAX_CLASSES:
        remedy = "To forecast amounts, use a model such as lgbm." if classes[1:] else ""
        raise LagwiseError(
            f"A classifier needs from 2 to {MAX_CLASSES} labels, and the target {name!r} has "
            f"{len(classes):,} ({listing(classes, 4)}). {remedy or 'Check data.target.'}"
        )
    codes = np.array([*map(classes.index, labels), np.nan])
    return Column(name, classes), codes[np.nan_to_num(values, nan=-1).astype(int)]


def with_positive_last(panel: Panel, settings: DataSettings) -> Panel:
    """By default that is 1, true or yes; of other words, the one that is rarer early on."""
    classes, codes = panel.classes, panel.targets.values
    keys = [_key(label) for label in classes]
    if settings.positive is not None:
        if len(classes) != 2 or _key(settings.positive) not in keys:
            raise LagwiseError(
                f"data.positive={settings.positive} must be one of exactly two labels, and the "
                f"target has {listing(classes, 8)}."
            )
        swap = keys[0] == _key(settings.positive)
    elif len(classes) != 2:
        return panel
    else:
        truths = [_number(BOOLEANS.get(key, key)) for key in keys]
        by_time = codes[..., 0].T[np.isfinite(codes[..., 0].T)]
        swap = bool(by_time[: len(by_time) // 3 + 1].mean() > 0.5)
        if truths[0] is not None and truths[1] is not None:
            swap = truths[0] > truths[1]
    if swap:
        column = replace(panel.targets.columns[0], labels=classes[::-1])
        panel = replace(panel, targets=Columns((column,), 1 - codes))
    note = f"The positive class is {panel.classes[1]!r}; data.positive names another."
    return replace(panel, notes=(*panel.notes, *[note] * (settings.positive is None)))


def check_renamed_labels(panel: Panel, known_ahead: tuple[str, ...]) -> None:
    """Refuse a future covariate that is the target under other names."""
    codes = panel.targets.values[..., 0]
    for at, name in enumerate(panel.future.names):
        values = panel.future.values[..., at]
        both = np.isfinite(codes) & np.isfinite(values)
        pairs = pd.DataFrame({"label": codes[both], "value": values[both]}).drop_duplicates()
        matched = len(pairs) > 1 and (pairs.nunique() == len(pairs)).all()
        if matched and both.sum() >= _FEWEST_ROWS and name not in known_ahead:
            raise LagwiseError(
                f"{name!r} in data.future_covariates has one value for each label of the target, "
                "so scores would be far better than any real forecast. Remove it, or name it in "
                "data.known_ahead if it really is known in advance."
            )


def _number(label: str) -> float | None:
    try:
        return float(label)
    except ValueError:
        return None


def _plain(label: str) -> str:
    """A column of whole numbers with a gap in it is often saved as 0.0 and 1.0."""
    return label.removesuffix(".0") if _number(label) is not None else label


def _key(label: str) -> str:
    return folded(_plain(label))
