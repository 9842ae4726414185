# Darts' Theta, fitted to each series at each origin.
family: theta
max_rows: auto
holidays: null
params:
  theta: {choices: [2, 3]}
  season_mode: {choices: [multiplicative, additive]}
