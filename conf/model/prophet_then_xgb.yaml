# As prophet_xgb, with Prophet's prediction as one more feature.
defaults: [prophet_xgb, _self_]
family: prophet_then_xgb
