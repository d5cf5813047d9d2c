# The methods of imvc-omics that train no network, and three built-ins that iMML has too, beside
# `concat` with and without `adaptive-scores`.
#
#     imvc bench benchmarks/omics_survey.yaml -o results/omics
data:
  - each: $IMVC_DATA/suite/*.npz
    masks: true
  - each: $IMVC_DATA/field/*.npz
    masks: true
methods:
  - concat
  - {method: concat, name: concat-scores, set: {scaling: adaptive-scores}}
  - imsr
  - simc-adc
  - os-lf-imvc
  - sumo
  - monet
  - mlmf
  - mofa
  - stabmap
  - wnn
timeout: 600
