"""Scores, simulated missing views, evidence without labels, and benchmarks."""
