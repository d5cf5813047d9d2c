# The hybrids of docs/hybrids.md on the suite.
#
#     imvc bench benchmarks/hybrids.yaml -o results/hybrids
data:
  - each: $IMVC_DATA/suite/*.npz
    masks: true
methods:
  - hybrids/graph-late-fusion.yaml
  - hybrids/imputed-spectra.yaml
  - hybrids/refined-cca.yaml
