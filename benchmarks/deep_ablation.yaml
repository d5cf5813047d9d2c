# What each part of cpspan adds.
#
#     imvc bench benchmarks/deep_ablation.yaml -o results/deep-ablation
data:
  - {files: [$IMVC_DATA/suite/handwritten.npz], masks: true}
  - {files: [$IMVC_DATA/suite/msrc.npz], masks: true}
  - {files: [$IMVC_DATA/suite/bdgp.npz], masks: true}
methods:
  - cpspan
  - {method: cpspan, name: no prototype alignment, set: {prototype_weight: 0}}
  - {method: cpspan, name: no sample alignment, set: {sample_weight: 0}}
  - {method: cpspan, name: no alignment, set: {sample_weight: 0, prototype_weight: 0}}
  - {method: cpspan, name: mean fill, set: {completion: mean-fill}}
