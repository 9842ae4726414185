"""From settings to a panel: load, give roles, place rows, gather columns, check."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.errors import LagwiseError
from lagwise.core.panel import Columns, Panel
from lagwise.core.settings.data import DataSettings
from lagwise.data import classes, events, roles, wide
from lagwise.data.attributes import check_weights, with_saved_attributes
from lagwise.data.bundled import SOURCES, load_bundled
from lagwise.data.calendar import load_calendar, scope_columns, with_calendar
from lagwise.data.columns import ColumnReader
from lagwise.data.conform import KEYS, conform
from lagwise.data.dates import Stamps, read_stamps
from lagwise.data.files import from_frame, read_file
from lagwise.data.flags import with_closed_ends
from lagwise.data.gathering import gather
from lagwise.data.ids import with_one_spelling, with_saved_ids
from lagwise.data.leaks import check_leaks
from lagwise.data.limits import MAX_COLUMNS, check_limit
from lagwise.data.margins import without_margins
from lagwise.data.notes import describe_gaps, describe_reading
from lagwise.data.rows import Rows, place_rows
from lagwise.data.seasons import infer_seasons
from lagwise.data.table import Table, listing
from lagwise.data.weeks import without_week_53
from lagwise.data.zones import check_zones

_FEW_TIMES = 5  # fewer say nothing of their step: Friday and Monday are three days apart


def read_panel(
    settings: DataSettings,
    table: Any = None,
    like: Panel | None = None,
    labels: bool = False,
    attributes: Sequence[str] = (),
) -> tuple[Panel, DataSettings]:
    """Read and check the data. The settings come back with all that was inferred filled in.

    `table` is a pandas or polars frame to use in place of a file. `like` is a saved run's panel,
    whose columns, frequency, seasons and category codes the new one must share. `labels` says
    that the target is to be classified. `attributes` names columns with one value per series to
    keep beside the features; a name that is no column is skipped.
    """
    check_zones(settings)
    main, source, settings = _load(settings, table)
    others = [read_file(path, settings) for path in settings.covariates_paths]
    calendar = load_calendar(settings, like)
    if not like or like.clock.has_dates:
        main, settings = wide.melt_months(main, settings)
    by_column = settings.layout == "wide" and not wide.has_dates_across(main, settings)
    if settings.layout == "wide":
        main = (wide.without_total_columns if by_column else wide.melt_dates)(main, settings)
    given = roles.match_names(main, others, _optional_as_saved(settings, [main, *others], like))
    given = _like_saved(given, like)
    labels = bool(like.classes) if like else labels
    if labels and by_column:
        raise LagwiseError("A classifier needs its labels in one column, with series in data.id.")
    main, stamps, settings = _read_time(main, given)
    settings = _infer_roles(main, stamps, settings, by_column, labels)
    if not like or len({one.casefold() for one in like.ids}) == len(like.ids):
        main = with_one_spelling(main, settings.id, stamps.codes)
    roles.check_optional(settings, by_column, labels)
    rows, settings = _place(main, stamps, settings, labels, like)
    settings = _with_aggregate(settings, rows, labels, like)
    if stamps.order and not others:  # a few newer rows may not show it
        settings = settings.model_copy(update={"date_order": stamps.order})
    asked = like.attributes.names if like else (*attributes, *scope_columns(calendar))
    reader = ColumnReader(settings, like, roles.match_attributes(asked, [main, *others], settings))
    panel = gather(rows, others, reader, labels)
    panel = _finished(wide.targets_as_series(panel) if by_column else panel, settings, like)
    if calendar:
        order = {"date_order": settings.date_order or stamps.order}
        panel = with_calendar(panel, calendar, settings.model_copy(update=order), like)
    notes = describe_reading(panel, rows, others, given, settings)
    filled = {"freq": str(panel.clock.freq), "season": panel.seasons or 1}
    panel = replace(panel, source=source, notes=(*notes, *panel.notes, *describe_gaps(panel)))
    return panel, settings.model_copy(update={} if panel.clock.has_events else filled)


def _with_aggregate(
    settings: DataSettings, rows: Rows, labels: bool, like: Panel | None
) -> DataSettings:
    if settings.aggregate or not rows.grid.resampled:
        return settings
    if like:
        raise LagwiseError(
            f"The new data has steps of {rows.grid.own_freq or 'uneven length'}, but the run was "
            f"trained on steps of {like.clock.freq}. To gather its rows, set data.aggregate."
        )
    return settings.model_copy(update={"aggregate": "last" if labels else "mean"})


def _finished(panel: Panel, settings: DataSettings, like: Panel | None) -> Panel:
    """Put in its final order, with its seasons and bounds, and checked."""
    panel = with_saved_ids(panel, like) if like else panel
    if not panel.clock.has_events:  # of which all may be waiting for their label
        panel = without_empty_series(panel, like.ids if like else ())
    panel = with_closed_ends(conform(panel, like))
    bounds = settings.bounds or (like.bounds if like else (None, None))
    panel = replace(panel, seasons=_seasons(panel, settings, like), bounds=bounds)
    if like:
        panel = replace(with_saved_attributes(panel, like), calendar=like.calendar)
    check_weights(panel)
    if like:
        return panel
    _check_filled(panel)
    check_leaks(panel, settings.known_ahead)
    if not panel.classes:
        return panel
    classes.check_renamed_labels(panel, settings.known_ahead)
    return classes.with_positive_last(panel, settings)


def _optional_as_saved(
    settings: DataSettings, tables: list[Table], like: Panel | None
) -> DataSettings:
    """Newer data needs the run's closed column, and may leave out its other optional ones."""
    if like is None:
        return settings
    saved = {
        "ignore": like.ignored.names,
        "benchmark": like.benchmark.names,
        "weight": (like.weight,) if like.weight else (),
    }
    update = {"closed": settings.closed or (*like.closed.names, None)[0]}
    for key, names in saved.items():
        name = (*settings.columns(key), *names, None)[0]
        omitted = name in names and not any(table.has(str(name)) for table in tables)
        update[key] = None if omitted else name
    return settings.model_copy(update=update | ({} if like.weight else {"weight": None}))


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


def _read_time(table: Table, settings: DataSettings) -> tuple[Table, Stamps, DataSettings]:
    """The rows that have a time, and their stamps."""
    try:
        time = settings.time or roles.infer_time(table, settings)
    except LagwiseError:
        if settings.layout == "wide" or not wide.has_dates_across(table, settings):
            raise
        raise LagwiseError(
            f"The headers of {table.name} are times. If each row is a series, set data.layout=wide."
        ) from None
    settings = settings.model_copy(update={"time": time})
    table = without_margins(table, settings)
    if settings.date_format == "52weeks":
        table = without_week_53(table, time[-1])
    stamps = read_stamps(table, time, settings)
    if stamps.retail and not settings.date_format:  # a few newer rows may not show it
        settings = settings.model_copy(update={"date_format": "retail"})
    return table, stamps, settings


def _infer_roles(
    table: Table, stamps: Stamps, settings: DataSettings, by_column: bool, labels: bool
) -> DataSettings:
    if by_column and settings.id:
        raise LagwiseError("With data.layout=wide the headers are the ids: leave data.id unset.")
    if not settings.id and not by_column and settings.layout != "events":
        settings = settings.model_copy(update={"id": roles.infer_id(table, stamps, settings)})
    if labels:
        settings = classes.for_classes(table, settings)
    target = settings.target or roles.infer_target(table, settings)
    count = sum(len(getattr(settings, key)) for key in roles.COVARIATES)
    count += 1 if by_column else len(target)
    check_limit(count, MAX_COLUMNS, "columns with a role", "Choose fewer.")
    return settings.model_copy(update={"target": target})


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


def without_empty_series(panel: Panel, spared: tuple[str, ...] = ()) -> Panel:
    filled = np.isfinite(panel.targets.values).any(axis=(1, 2)) | pd.Index(panel.ids).isin(spared)
    if filled.all():
        return panel
    if not filled.any():
        raise LagwiseError("No series has any target value. Check data.target.")
    ids = np.array(panel.ids, dtype=object)
    note = f"Series with no target value at all get no forecast: {listing(ids[~filled], 20)}."
    return replace(panel.take(np.flatnonzero(filled)), notes=(*panel.notes, note))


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


def _check_filled(panel: Panel) -> None:
    for role in ("past", "future", "static", "benchmark"):
        columns: Columns = getattr(panel, role)
        for i, name in enumerate(columns.names):
            if np.isnan(columns.values[..., i]).all():
                raise LagwiseError(
                    f"Column {name!r} has no values. Remove it from data.{KEYS.get(role, role)}."
                )
