"""From settings to a panel: load, give roles, place rows, gather columns, check."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats
from lagwise.core.errors import LagwiseError
from lagwise.core.panel import Column, Columns, Panel
from lagwise.core.settings.data import DataSettings
from lagwise.data import classes, events, roles, wide
from lagwise.data.bundled import SOURCES, load_bundled
from lagwise.data.cells import distinct, holds_numbers, read_numbers
from lagwise.data.conform import KEYS, conform
from lagwise.data.dates import Stamps, read_stamps
from lagwise.data.files import from_frame, read_file
from lagwise.data.joining import Joined, join
from lagwise.data.leaks import check_leaks
from lagwise.data.limits import MAX_COLUMNS, check_grid_size, check_limit
from lagwise.data.notes import describe_gaps, describe_reading
from lagwise.data.rows import Rows, gather_covariate, per_series, place_rows, read_covariate, stack
from lagwise.data.seasons import infer_seasons
from lagwise.data.table import Table, listing
from lagwise.data.zones import check_zones

_FEW_TIMES = 5  # fewer say nothing of their step: Friday and Monday are three days apart


def read_panel(
    settings: DataSettings, table: Any = None, like: Panel | None = None, labels: bool = False
) -> tuple[Panel, DataSettings]:
    """Read and check the data. The settings come back with all that was inferred filled in.

    `table` is a pandas or polars frame to use in place of a file. `like` is a saved run's panel,
    whose columns, frequency, seasons and category codes the new one must share. `labels` says
    that the target is to be classified.
    """
    check_zones(settings)
    main, source, settings = _load(settings, table)
    second = read_file(settings.covariates_path, settings) if settings.covariates_path else None
    by_column = settings.layout == "wide" and not wide.has_dates_across(main, settings)
    if settings.layout == "wide" and not by_column:
        main = wide.melt_dates(main, settings)
    given = _like_saved(roles.match_names(main, second, settings), like)
    labels = bool(like.classes) if like else labels
    if labels and by_column:
        raise LagwiseError("A classifier needs its labels in one column, with series in data.id.")
    stamps, settings = _infer_roles(main, given, by_column, labels)
    rows, settings = _place(main, stamps, settings, labels, like)
    if stamps.order and second is None:  # a few newer rows may not show it
        settings = settings.model_copy(update={"date_order": stamps.order})
    if rows.grid.resampled and like and not settings.aggregate:
        raise LagwiseError(
            f"The new data has steps of {rows.grid.own_freq or 'uneven length'}, but the run was "
            f"trained on steps of {like.clock.freq}. To gather its rows, set data.aggregate."
        )
    if rows.grid.resampled:
        usual = "last" if labels else "mean"
        settings = settings.model_copy(update={"aggregate": settings.aggregate or usual})
    joined = join(rows, second, settings, like) if second else Joined(rows.grid.length, {})
    panel = _gather(rows, joined, settings, like, labels)
    if not panel.clock.has_events:  # of which all may be waiting for their label
        panel = wide.targets_as_series(panel) if by_column else panel
        panel = without_empty_series(panel, like.ids if like else ())
    panel = conform(panel, like)
    panel = replace(panel, seasons=_seasons(panel, settings, like), source=source)
    if like is None:
        _check_covariates_filled(panel)
        check_leaks(panel, settings.known_ahead)
    if labels and like is None:
        classes.check_renamed_labels(panel, settings.known_ahead)
        panel = classes.with_positive_last(panel, settings)
    notes = describe_reading(panel, rows, second, given, settings)
    filled = {"freq": str(panel.clock.freq), "season": panel.seasons or 1}
    panel = replace(panel, notes=(*notes, *panel.notes, *describe_gaps(panel)))
    return panel, settings.model_copy(update={} if panel.clock.has_events else filled)


def _load(settings: DataSettings, frame: Any) -> tuple[Table, str, DataSettings]:
    if frame is not None:
        source = f"Darts' {settings.dataset}" if settings.dataset else "a table in memory"
        return from_frame(frame, settings.dataset or "the table"), source, settings
    if settings.path is not None:
        table = read_file(settings.path, settings)
        return table, table.name, settings.model_copy(update={"dataset": None})
    frame, settings = load_bundled(settings)
    name = f"the built-in {settings.dataset} data (data.path is not set)"
    return from_frame(frame, name), SOURCES[str(settings.dataset)], settings


def _like_saved(settings: DataSettings, like: Panel | None) -> DataSettings:
    """A few new rows may not show the step or the zone that the run was trained with."""
    if like is None:
        return settings
    if like.clock.has_events:
        zone = settings.timezone or like.clock.timezone
        return settings.model_copy(update={"layout": "events", "timezone": zone})
    update = {
        "freq": settings.freq or str(like.clock.freq),
        "timezone": settings.timezone or like.clock.timezone,
        "date_format": settings.date_format or (None if like.clock.has_dates else "integer"),
    }
    return settings.model_copy(update=update)


def _infer_roles(
    table: Table, settings: DataSettings, by_column: bool, labels: bool
) -> tuple[Stamps, DataSettings]:
    if by_column and settings.id:
        raise LagwiseError("With data.layout=wide the headers are the ids: leave data.id unset.")
    settings = settings.model_copy(
        update={"time": settings.time or roles.infer_time(table, settings)}
    )
    stamps = read_stamps(table, settings.time, settings)
    if not settings.id and not by_column and settings.layout != "events":
        settings = settings.model_copy(update={"id": roles.infer_id(table, stamps, settings)})
    if labels:
        settings = classes.for_classes(table, settings)
    target = settings.target or roles.infer_target(table, settings)
    count = sum(len(getattr(settings, key)) for key in roles.COVARIATES)
    count += 1 if by_column else len(target)
    check_limit(count, MAX_COLUMNS, "columns with a role", "Choose fewer.")
    return stamps, settings.model_copy(update={"target": target})


def _place(
    table: Table, stamps: Stamps, settings: DataSettings, labels: bool, like: Panel | None
) -> tuple[Rows, DataSettings]:
    if settings.layout == "events" and not labels:
        raise LagwiseError("data.layout=events needs a classifier, such as model=lgbm_classifier.")
    if labels and (settings.layout == "events" or events.holds_events(table, stamps, settings)):
        settings = events.for_events(table, settings)
        return events.place_events(table, stamps, settings), settings
    sparse = like is not None and len(stamps.written) < _FEW_TIMES
    zoned = bool(like and like.clock.timezone)
    return place_rows(table, stamps, settings, sparse, zoned), settings


def _gather(
    rows: Rows, joined: Joined, settings: DataSettings, like: Panel | None, labels: bool
) -> Panel:
    shape = (len(rows.ids.keys), joined.length)
    timed = (*settings.target, *settings.past_covariates, *settings.future_covariates)
    check_grid_size(*shape, len(timed))

    def extended(array: Floats) -> Floats:
        extra = joined.length - array.shape[1]
        return np.pad(array, ((0, 0), (0, extra)), constant_values=np.nan) if extra else array

    def covariate(name: str) -> tuple[Column, Floats]:
        if name in joined.columns:
            return joined.columns[name]
        column, values = read_covariate(rows.table, name, settings, like)
        if name in settings.static_covariates:
            return column, per_series(rows.table, rows.ids, column, values)
        return column, extended(gather_covariate(rows, column, values, settings))

    def target(name: str) -> tuple[Column, Floats, int]:
        if labels:
            column, values = classes.read_classes(rows.table, settings, like)
        else:
            if like is None:
                _refuse_labels(rows.table, name)
            column, values = Column(name), read_numbers(rows.table, name, settings.decimal)
        return column, *_target(rows, name, values, settings)

    columns, targets, partial = zip(*map(target, settings.target), strict=True)
    note = (
        f"Periods that the rows cover only in part count as missing ({sum(partial):,}); "
        "data.partial_periods=true keeps them."
    )
    lone = like.ids[0] if like and len(like.ids) == 1 else None
    lone = lone or (settings.target[0] if len(targets) == 1 else "series")
    return Panel(
        ids=tuple(rows.ids.labels(settings.id)) if settings.id else (lone,),
        clock=rows.grid.clock,
        targets=stack(list(zip(columns, map(extended, targets), strict=True)), shape),
        past=stack([covariate(name) for name in settings.past_covariates], shape),
        future=stack([covariate(name) for name in settings.future_covariates], shape),
        static=stack([covariate(name) for name in settings.static_covariates], shape[:1]),
        seasons=(),
        notes=(note,) if sum(partial) else (),
    )


def _refuse_labels(table: Table, name: str) -> None:
    cells = table.column(name)
    if holds_numbers(cells):
        return
    labels = distinct(cells)[1].dropna().astype(str)
    few = 2 <= len(labels) <= min(classes.MAX_CLASSES, len(cells) / 2)
    if few and not holds_numbers(cells.astype(object)):  # a categorical column may hold numbers
        raise LagwiseError(
            f"The target {name!r} holds labels ({listing(labels, 5)}), not amounts. To forecast "
            "which one comes, use model=lgbm_classifier."
        )


def _target(rows: Rows, name: str, values: Floats, settings: DataSettings) -> tuple[Floats, int]:
    """A target shaped (series, position), and the number of partial periods left out of it."""
    how = settings.aggregate or "mean"
    array = rows.gather(values, how)
    partial = 0 if settings.partial_periods else rows.drop_partial(array, values, how)
    if np.isnan(array).all() and settings.layout == "long":
        remedy = "Set data.partial_periods=true." if partial else "Check data.target."
        what = "no complete period" if partial else "no values"
        raise LagwiseError(f"The target {name!r} has {what} in {rows.table.name}. {remedy}")
    return array, partial


def without_empty_series(panel: Panel, spared: tuple[str, ...] = ()) -> Panel:
    filled = np.isfinite(panel.targets.values).any(axis=(1, 2)) | pd.Index(panel.ids).isin(spared)
    if filled.all():
        return panel
    if not filled.any():
        raise LagwiseError("No series has any target value. Check data.target.")
    ids = np.array(panel.ids, dtype=object)
    note = f"Series with no target value at all get no forecast: {listing(ids[~filled], 20)}."
    kept: dict[str, Any] = {
        role: Columns(getattr(panel, role).columns, getattr(panel, role).values[filled])
        for role in KEYS
    }
    return replace(panel, ids=tuple(ids[filled]), notes=(*panel.notes, note), **kept)


def _seasons(panel: Panel, settings: DataSettings, like: Panel | None) -> tuple[int, ...]:
    if panel.clock.has_events:
        return ()
    if settings.season is None:
        return like.seasons if like else infer_seasons(panel)
    given = tuple(sorted({int(steps) for steps in np.atleast_1d(settings.season)} - {1}))
    if like and given != like.seasons:
        raise LagwiseError(
            f"data.season is {list(given)}, but the run was trained with {list(like.seasons)}. "
            "Leave it unset, or tune a new run."
        )
    longest = int((panel.end - panel.start).max())
    if not like and given and given[-1] >= longest:
        raise LagwiseError(
            f"data.season={given[-1]} does not fit in the longest series ({longest:,} steps). "
            "Give a shorter one, or leave it unset."
        )
    return given


def _check_covariates_filled(panel: Panel) -> None:
    for role in ("past", "future", "static"):
        columns: Columns = getattr(panel, role)
        for i, name in enumerate(columns.names):
            if np.isnan(columns.values[..., i]).all():
                raise LagwiseError(
                    f"Column {name!r} has no values. Remove it from data.{KEYS[role]}."
                )
