"""The `model.params.*` of each family. The defaults apply where a key is left out."""

from pydantic import ConfigDict, Field

from lagwise.core.settings.base import Section

LONGEST_ARIMA_SEASON = 100  # a longer one is Fourier terms
NET_ROWS, NET_WIDTH = 2000, 16


class ArimaParams(Section):
    max_p: int = Field(3, ge=0, le=24)
    max_d: int = Field(2, ge=0, le=2)
    max_q: int = Field(3, ge=0, le=24)
    max_P: int = Field(1, ge=0, le=6)
    max_D: int = Field(1, ge=0, le=1)
    max_Q: int = Field(1, ge=0, le=6)


class ProphetParams(Section):
    changepoint_prior_scale: float = Field(0.05, gt=0)
    seasonality_prior_scale: float = Field(10.0, gt=0)
    changepoint_range: float = Field(0.8, gt=0, le=1)


class HybridParams(ProphetParams):
    """Any other key is XGBoost's, and is checked against the library."""

    model_config = ConfigDict(extra="allow")

    n_estimators: int = Field(150, ge=1)
    max_depth: int = Field(4, ge=1)
    learning_rate: float = Field(0.05, gt=0, le=1)
    min_child_weight: float = Field(6, ge=0)
    subsample: float = Field(0.8, gt=0, le=1)
    colsample_bytree: float = Field(1.0, gt=0, le=1)
    gamma: float = Field(1.0, ge=0)


class NetParams(Section):
    lags: int = Field(14, ge=1)
    epochs: int = Field(60, ge=1)
    learning_rate: float = Field(0.01, gt=0)
    batch_size: int = Field(64, ge=1)
    hidden_layers: int = Field(0, ge=0)
