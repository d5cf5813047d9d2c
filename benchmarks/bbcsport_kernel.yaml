# Kernel methods on the released BBCSport folds. The published figures were tuned on this data set,
# so each method runs both with its defaults and over a grid.
#
#     imvc bench benchmarks/bbcsport_kernel.yaml -o results/bbcsport_kernel
data:
  - name: bbcsport
    files: [$IMVC_DATA/as-published/bbcsport4vbigRnSp.mat]
    masks:
      0.3: $IMVC_DATA/as-published/bbcsport4vbigRnSp_percentDel_0.3.mat
      0.5: $IMVC_DATA/as-published/bbcsport4vbigRnSp_percentDel_0.5.mat
methods:
  - mkkm-ik-mkc
  - method: mkkm-ik-mkc
    name: mkkm-ik-mkc, grid
    grid: {coupling: [0.1, 1, 10, 100]}
  - coreg-centroid
  - method: coreg-centroid
    name: coreg-centroid, grid
    grid: {agreement: [0.001, 0.01, 0.1], completion: [mean-fill, neighbor-fill]}
