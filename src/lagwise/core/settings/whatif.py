"""The `whatif.*` settings."""

from pydantic import Field

from lagwise.core.settings.base import Section


class WhatIfSettings(Section):
    """How `command=whatif` changes future covariates, from the forecast's origin on."""

    set: dict[str, bool | float | str] = Field(
        default={}, description="A value for a future covariate, as in whatif.set.price=2.5."
    )
    scale: dict[str, float] = Field(
        default={}, description="A factor for a future covariate, as in whatif.scale.price=0.9."
    )
