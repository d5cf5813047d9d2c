# Canonical correlation analysis of filled views, then the refinement of auto.
stages:
  - adaptive-scores
  - neighbor-fill
  - cca
  - kmeans
  - refine
