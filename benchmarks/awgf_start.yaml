# What awgf-imsc gains by learning: the method beside the fused graphs that it starts from.
#
#     imvc bench benchmarks/awgf_start.yaml -o results/awgf_start
data:
  - each: $IMVC_DATA/suite/*.npz
    masks: true
methods:
  - {method: awgf-imsc, name: starting-graph, set: {max_iter: 0}}
  - awgf-imsc
