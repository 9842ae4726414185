# Latin hypercube: each searched key is covered evenly.
sampler: lhs
