# Exponential smoothing with drift and with a damped trend, averaged. It has nothing to search.
family: smoothing
holidays: null
