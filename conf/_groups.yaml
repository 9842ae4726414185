# No config of any group. Naming one here gives just that config and those that it builds on.
defaults:
  - _self_
  - model: null
  - search: null
  - data: null
  - tracking: null
  - experiments@_global_: null
