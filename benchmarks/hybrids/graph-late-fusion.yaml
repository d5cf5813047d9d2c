# The late fusion of ee-imvc, on neighbour graphs instead of kernels.
stages:
  - adaptive-scores
  - knn-graph: {n_neighbors: 15}
  - ee-imvc
  - kmeans: {unit_rows: true}
