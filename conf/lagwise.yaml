# Which config of each group applies unless another is named. Every other default is in the
# settings themselves: see `lagwise --help`.
defaults:
  - _self_
  - model: lgbm
  - search: lhs
  - data: null
  - tracking: null
  - experiments@_global_: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

# A run's folder is `run_dir`, and Hydra writes nothing of its own.
hydra:
  output_subdir: null
  run: {dir: ""}
  sweep: {dir: "", subdir: .}
