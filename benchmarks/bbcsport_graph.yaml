# Graph methods on the released BBCSport folds. The published figures were tuned on this data set,
# so imsc-agl also runs over a small grid.
#
#     imvc bench benchmarks/bbcsport_graph.yaml -o results/bbcsport_graph
data:
  - name: bbcsport
    files: [$IMVC_DATA/as-published/bbcsport4vbigRnSp.mat]
    masks:
      0.3: $IMVC_DATA/as-published/bbcsport4vbigRnSp_percentDel_0.3.mat
      0.5: $IMVC_DATA/as-published/bbcsport4vbigRnSp_percentDel_0.5.mat
methods:
  - pic
  - imsc-agl
  - method: imsc-agl
    name: imsc-agl, grid
    grid: {n_neighbors: [10], agreement: [0.02, 0.1, 1]}
  - amgl
  - mlan
