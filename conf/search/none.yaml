# No search: only the default candidate.
sampler: none
