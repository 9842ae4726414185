# Any Darts model, by its name or your own class's full name. Its arguments go under params.
family: darts
estimator: null
max_rows: auto
holidays: null
