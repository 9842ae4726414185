# Independent draws.
sampler: random
