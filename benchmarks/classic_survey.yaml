# The classic methods that begin with `adaptive-scores`, beside `concat` with and without that stage.
#
#     imvc bench benchmarks/classic_survey.yaml -o results/classic
#     python benchmarks/by_kind.py results/classic
data:
  - each: $IMVC_DATA/suite/*.npz
    masks: true
  - each: $IMVC_DATA/field/*.npz
    masks: true
methods:
  - concat
  - {method: concat, name: concat-scores, set: {scaling: adaptive-scores}}
  - pareto
  - lmf
  - similarity-nmf
  - dcnmf
  - imsl
  - imf
  - patterns
  - mvec
  - mspl
  - sparse-cocluster
  - wmcfs
  - dekm
  - okkc
  - elm
timeout: 600
