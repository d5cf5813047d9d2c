# The factorisation methods of the survey's BBCSport table, on its released folds. Each runs with
# its defaults, and over a grid whose best point is an oracle, as the published figures are.
#
#     imvc bench benchmarks/bbcsport_factorization.yaml -o results/bbcsport-factorization
data:
  - name: bbcsport
    files: [$IMVC_DATA/as-published/bbcsport4vbigRnSp.mat]
    masks:
      0.3: $IMVC_DATA/as-published/bbcsport4vbigRnSp_percentDel_0.3.mat
      0.5: $IMVC_DATA/as-published/bbcsport4vbigRnSp_percentDel_0.5.mat
methods:
  - multinmf
  - mic
  - omvc
  - daimc
  - opimc
  - {method: multinmf, grid: {pull: [0.1, 1, 10]}}
  - {method: mic, grid: {pull: [0.1, 1, 10]}}
  - {method: omvc, grid: {pull: [0.1, 1, 10]}}
  - {method: daimc, grid: {alignment: [0.1, 1, 10]}}
