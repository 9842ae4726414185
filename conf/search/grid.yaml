# Every combination of the choices and of search.grid_points values from each range.
sampler: grid
