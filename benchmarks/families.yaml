# Up to two methods of each family, as shipped and behind the first stage of `auto`, on one mask of
# each suite and field set. It makes the table in docs/methods/README.md.
#
#     imvc bench benchmarks/families.yaml -o results/families
#     python benchmarks/by_kind.py results/families
data:
  - each: $IMVC_DATA/suite/*.npz
    masks: true
  - each: $IMVC_DATA/field/*.npz
    masks: true
repeats: 1
methods:
  - auto
  - concat
  - dekm
  - lmf
  - pimvc
  - opimc
  - pic
  - srlc
  - cokl
  - ee-imvc
  - cpspan
  - imc-dsm
  - nemo
  - mofa
  - {method: concat, name: concat-scores, set: &scores {scaling: adaptive-scores}}
  - {method: pimvc, name: pimvc-scores, set: *scores}
  - {method: opimc, name: opimc-scores, set: *scores}
  - {method: pic, name: pic-scores, set: *scores}
  - {method: srlc, name: srlc-scores, set: *scores}
  - {method: cokl, name: cokl-scores, set: *scores}
  - {method: ee-imvc, name: ee-imvc-scores, set: *scores}
timeout: 600
