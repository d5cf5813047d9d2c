# mikc-ock needs a complete view, which the suite's masks do not leave. Here the first view is kept
# and 30% of each other is removed. No view of sources416 is complete, so that set is left out.
#
#     imvc bench benchmarks/one_complete_view.yaml -o results/one_complete_view
data:
  - $IMVC_DATA/suite/buaa.npz
  - $IMVC_DATA/suite/bbcsport.npz
  - $IMVC_DATA/suite/msrc.npz
  - $IMVC_DATA/suite/breast.npz
  - $IMVC_DATA/suite/prokaryotic.npz
  - $IMVC_DATA/suite/reuters.npz
  - $IMVC_DATA/suite/leaves100.npz
  - $IMVC_DATA/suite/handwritten.npz
  - $IMVC_DATA/suite/bdgp.npz
  - $IMVC_DATA/suite/citeseer.npz
  - $IMVC_DATA/suite/scene15.npz
methods: [mikc-ock]
protocols: [one-complete]
rates: [0.3]
repeats: 3
