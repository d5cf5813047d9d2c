# The default method on the released BBCSport folds.
#
#     imvc bench benchmarks/bbcsport_auto.yaml -o results/bbcsport_auto
data:
  - name: bbcsport
    files: [$IMVC_DATA/as-published/bbcsport4vbigRnSp.mat]
    masks:
      0.3: $IMVC_DATA/as-published/bbcsport4vbigRnSp_percentDel_0.3.mat
      0.5: $IMVC_DATA/as-published/bbcsport4vbigRnSp_percentDel_0.5.mat
methods: [auto]
