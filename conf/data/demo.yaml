# Synthetic hourly demand. Its column roles are supplied in code, so none reaches a user's file.
dataset: demo
