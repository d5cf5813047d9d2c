# Graph methods on the released BBCSport folds, with their defaults.
#
#     imvc bench benchmarks/bbcsport_graph.yaml -o results/bbcsport_graph
data:
  - name: bbcsport
    files: [$IMVC_DATA/as-published/bbcsport4vbigRnSp.mat]
    masks:
      0.3: $IMVC_DATA/as-published/bbcsport4vbigRnSp_percentDel_0.3.mat
      0.5: $IMVC_DATA/as-published/bbcsport4vbigRnSp_percentDel_0.5.mat
methods: [pic, imsc-agl, amgl, mlan]
