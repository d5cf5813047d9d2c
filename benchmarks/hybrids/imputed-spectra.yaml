# Embed each view's graph, then impute the missing embeddings from one joint Gaussian.
stages:
  - adaptive-scores
  - knn-graph: {n_neighbors: 15}
  - spectral-embedding
  - unit-rows
  - gaussian-fill
  - concatenate
  - kmeans: {unit_rows: true}
