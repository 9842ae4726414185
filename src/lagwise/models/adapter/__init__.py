"""Any Darts model as a family: local or global, trained here or pretrained."""
