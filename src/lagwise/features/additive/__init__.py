"""The additive effects of future covariates, estimated apart from the target's own dynamics."""
