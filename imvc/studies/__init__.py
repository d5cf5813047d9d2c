"""Many runs: simulated masks, the benchmark harness and its tables."""
