# A recipe: CPSPAN with the architecture, schedule and weights of its authors.
name: cpspan-paper
stages:
  - min-max
  - cpspan:
      hidden: [500, 500, 2000]
      code_size: 10
      batch_size: 256
      pretrain_epochs: 200
      pretrain_learning_rate: 0.0005
      epochs: 50
      learning_rate: 0.0001
      sample_weight: 0.001
      prototype_weight: 0.001
      anneal: false
      noise: 0
      rescale: false
      centre_codes: false
  - code-fill: {n_neighbors: 1}
  - concatenate
  - kmeans
