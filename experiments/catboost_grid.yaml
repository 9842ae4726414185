# @package _global_
# A plain grid for CatBoost on your own labels: every candidate on every expanding fold, ranked by
# mean AUC, and the best one refitted. Add data.path, data.target and data.future_covariates.
defaults:
  - override /model: catboost_classifier
  - override /search: grid
metric: roc_auc
model:
  params:
    depth: {choices: [6, 7, 8]}
    subsample: {choices: [0.8, 1.0]}
    learning_rate: 0.05
    l2_leaf_reg: 3.0
search:
  race: false
  blend: false
backtest:
  folds: 5
