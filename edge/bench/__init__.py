"""`python -m edge.bench`: the latency of each stage and of the whole, beside the baselines."""
