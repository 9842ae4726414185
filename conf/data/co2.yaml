# Weekly CO2 at Mauna Loa, 1958 to 2001, as shipped with statsmodels.
dataset: co2
