# Every method on the twelve sets of the suite, with its three stored masks and sample orders.
#
#     imvc bench benchmarks/suite.yaml -o results/suite [--methods auto,concat] [--data buaa,msrc]
data:
  - each: $IMVC_DATA/suite/*.npz
    masks: true
methods:
  - all
  - {method: concat, name: concat on adaptive-scores, set: {scaling: adaptive-scores}}
timeout: 600
