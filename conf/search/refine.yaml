# Half of the trials over the whole space, then half near the best of them.
sampler: refine
trials: 32
