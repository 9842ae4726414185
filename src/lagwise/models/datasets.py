"""Darts' datasets and series as long tables, with the settings that describe them."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from lagwise.core.errors import LagwiseError, suggest
from lagwise.core.settings.data import DataSettings

ID = "id"


def darts_table(settings: DataSettings) -> tuple[pd.DataFrame, DataSettings]:
    """Load the dataset named by `data.dataset`. Darts downloads it on first use."""
    from darts import datasets

    known = [name for name in dir(datasets) if name.endswith("Dataset")]
    name = str(settings.dataset)
    found = [own for own in known if own.lower() in (name.lower(), f"{name.lower()}dataset")]
    if not found:
        raise LagwiseError(
            f"data.dataset={name} is not demo, co2 or one of Darts' datasets."
            f"{suggest(name, ['demo', 'co2', *known])} For a file, use data.path."
        )
    try:
        series = getattr(datasets, found[0])().load()
    except Exception as error:  # Darts passes on errors of the network, the disk and pandas
        raise LagwiseError(
            f"Darts could not load {found[0]}: {error} Check the connection, or give a local "
            "copy with data.path."
        ) from error
    table, own = series_table(series)
    lone = own.target if len(own.target) == 1 else ()
    roles = {"time": own.time, "id": own.id, "target": settings.target or lone}
    return table, settings.model_copy(update={**roles, "dataset": found[0]})


def series_table(
    series: Any, past_covariates: Any = None, future_covariates: Any = None
) -> tuple[pd.DataFrame, DataSettings]:
    """Each argument is a `TimeSeries` or a list of them. One covariate series serves all.

    Series in a list get their position as id, as in Darts.
    """
    targets = _listed(series)
    if not targets:
        raise LagwiseError("The list of series is empty.")
    roles = {"target": targets}
    for role, given in (
        ("past_covariates", past_covariates),
        ("future_covariates", future_covariates),
    ):
        if given is not None:
            roles[role] = _listed(given) if isinstance(given, Sequence) else [given] * len(targets)
    names = {role: _components(role, group, len(targets)) for role, group in roles.items()}
    statics = [_statics(one) for one in targets]
    static_names = tuple(dict.fromkeys(name for own in statics for name in own))
    taken = [*(name for group in names.values() for name in group), *static_names]
    if repeated := sorted({name for name in taken if taken.count(name) > 1}):
        raise LagwiseError(
            f"Several components are named {repeated[0]!r}. Rename them with with_columns_renamed."
        )
    time, key = _unused(str(targets[0].time_index.name or "time"), taken), _unused(ID, taken)
    several = isinstance(series, Sequence)
    frames = []
    for i, own in enumerate(statics):
        parts = [_frame(group[i], names[role]) for role, group in roles.items()]
        frame = pd.concat(parts, axis=1, sort=True).rename_axis(time).reset_index()
        frames.append(frame.assign(**own, **({key: str(i)} if several else {})))
    settings = DataSettings.model_validate(
        {"time": time, "id": key if several else None, "static_covariates": static_names, **names}
    )
    return pd.concat(frames, ignore_index=True), settings


def _listed(series: Any) -> list[Any]:
    return list(series) if isinstance(series, Sequence) else [series]


def _unused(name: str, taken: list[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name


def _components(role: str, group: list[Any], count: int) -> tuple[str, ...]:
    if len(group) != count:
        raise LagwiseError(f"There are {count} series but {len(group)} {role}. Give one for each.")
    names = tuple(map(str, group[0].components))
    for i, one in enumerate(group):
        if not one.is_deterministic:
            raise LagwiseError(f"Series {i} of {role} holds samples. Give its mean or median.")
        # Lone components are often named after their series.
        if set(map(str, one.components)) != set(names) and not one.width == len(names) == 1:
            raise LagwiseError(
                f"Series {i} of {role} has the components {list(one.components)}, but the first "
                f"has {list(names)}. Give all the same ones."
            )
    return names


def _frame(series: Any, names: tuple[str, ...]) -> pd.DataFrame:
    columns = names if len(names) == 1 else list(map(str, series.components))
    return pd.DataFrame(series.values(), index=series.time_index, columns=list(columns))


def _statics(series: Any) -> dict[str, Any]:
    table = series.static_covariates
    if table is None:
        return {}
    if len(table.drop_duplicates()) > 1:
        raise LagwiseError(
            "Static covariates that differ by component are not supported. "
            "Give the components as separate series."
        )
    return {str(name): cells.iloc[0] for name, cells in table.items()}
