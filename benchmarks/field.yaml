# Every method on the eighteen field sets, with the first stored mask and sample order.
#
#     imvc bench benchmarks/field.yaml -o results/field [--methods auto,concat]
data:
  - each: $IMVC_DATA/field/*.npz
    masks: true
repeats: 1
methods:
  - all
  - {method: concat, name: concat on adaptive-scores, set: {scaling: adaptive-scores}}
timeout: 600
