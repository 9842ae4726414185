"""The `update.*` settings."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from lagwise.core.settings.base import Section
from lagwise.core.settings.data import as_list

Check = Literal["stale", "gap", "blank", "gone", "units", "unfinished"]


class UpdateSettings(Section):
    """How `command=update` treats new data."""

    accept: Annotated[tuple[Check, ...], BeforeValidator(as_list)] = Field(
        default=(), description="Checks to waive: stale, gap, blank, gone, units or unfinished."
    )
    refit_every: int | None = Field(
        default=None,
        ge=0,
        description="New steps between refits; 0 for none. By default, as in the holdout.",
    )
    alert: bool = Field(
        default=False, description="Exit with 3 when an update is done but needs attention."
    )
