"""The boosters' parameters as the libraries read them: their other names, and their objectives."""

import re
from collections.abc import Mapping
from typing import Any

_TREES = "iterations num_iterations num_iteration n_iter max_iter num_boost_round num_trees"
_TREES += " num_tree num_rounds num_round nrounds"
# For each name that Lagwise sets or reads, the library's other names for it.
_LIGHTGBM = {
    "n_estimators": _TREES,
    "learning_rate": "eta shrinkage_rate",
    "num_leaves": "max_leaf num_leaf max_leaves max_leaf_nodes",
    "min_child_samples": "min_data_in_leaf min_data min_samples_leaf min_data_per_leaf",
    "colsample_bytree": "feature_fraction sub_feature",
    "extra_trees": "extra_tree",
    "max_bin": "max_bins",
    "reg_lambda": "lambda_l2 lambda l2_regularization",
    "objective": "app loss application objective_type",
    "seed": "random_seed random_state",
    "subsample_freq": "bagging_freq",
    "early_stopping_rounds": "early_stopping_round early_stopping n_iter_no_change",
    "bin_construct_sample_cnt": "subsample_for_bin",
    "metric": "metrics metric_types",
}
_XGBOOST = {
    "n_estimators": _TREES,
    "learning_rate": "eta",
    "reg_lambda": "lambda",
    "reg_alpha": "alpha",
    "gamma": "min_split_loss",
    "random_state": "seed",
}
_CATBOOST = {
    "n_estimators": _TREES,
    "learning_rate": "eta",
    "border_count": "max_bin",
    "depth": "max_depth",
    "rsm": "colsample_bylevel",
    "random_seed": "random_state",
    "l2_leaf_reg": "reg_lambda",
    "early_stopping_rounds": "od_wait",
    "objective": "loss_function",
}
ALIASES = {"lgbm": _LIGHTGBM, "xgb": _XGBOOST, "catboost": _CATBOOST}

_LOG_LINK = re.compile("poisson|tweedie|gamma|loglin", re.IGNORECASE)
_MEDIAN = re.compile("l1|absolute|mae|mape|quantile", re.IGNORECASE)
_NO_AMOUNT = re.compile(
    "logistic|logit|logloss|binary|multi|entropy|rank|survival|cox|uncert", re.IGNORECASE
)


def with_our_names(family: str, params: Mapping[str, Any]) -> dict[str, Any]:
    """Configs set only our names, so a value under another is the user's, and wins."""
    aliases = next((table for library, table in ALIASES.items() if library in family), {})
    renamed = dict(params)
    for ours, others in aliases.items():
        for other in filter(renamed.__contains__, others.split()):
            renamed[ours] = renamed.pop(other)
    return renamed


def has_log_link(objective: Any) -> bool:
    return bool(_LOG_LINK.search(str(objective)))


def fits_median(objective: Any) -> bool:
    return bool(_MEDIAN.search(str(objective)))


def fits_amounts(objective: Any) -> bool:
    return not _NO_AMOUNT.search(str(objective))
