import pytest

from lagwise.core.errors import LagwiseError
from lagwise.core.settings.model import check_model


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"lags": 0}, "model.lags=0: give a count"),
        ({"lags": 10**9}, "give a count"),
        ({"lags": {"choices": [[-1], [2]]}}, r"model.lags=\[2\]"),
        ({"lags": {"low": 1.5, "high": 9}}, "give a count"),
        ({"half_life": "auto"}, "model.half_life='auto'"),
        ({"output_chunk_shift": "auto"}, "model.output_chunk_shift='auto'"),
        ({"pooled": {"linear": "auto"}}, "model.pooled.linear='auto'"),
        ({"pooled": {"levle": "last"}}, "Did you mean 'level'"),
        ({"transform": {"choices": ["auto", "none"]}}, "not a choice"),
        ({"params": {"n_estimators": "many"}}, "whole number"),
        ({"params": 3}, "model.params=3"),
        ({"estimator": "sklearn.svm.SVR"}, "add model=sklearn"),
        ({"members": [{"family": "lgbm"}]}, "needs a weight"),
        ({"members": [{"family": "lgbm", "weight": 1, "lags": "auto"}]}, "in full"),
    ],
)
def test_when_a_model_setting_is_wrong_then_the_message_names_it(model, message):
    with pytest.raises(LagwiseError, match=message):
        check_model({"family": "lgbm"} | model)
