# The default cpspan beside the paper's architecture and schedule. On one core the latter takes
# minutes on msrc, and over a quarter of an hour on handwritten.
#
#     imvc bench benchmarks/deep_schedule.yaml -o results/deep-schedule [--data msrc]
data:
  - files: [$IMVC_DATA/suite/msrc.npz]
    masks: true
  - files: [$IMVC_DATA/suite/handwritten.npz]
    masks: true
methods: [cpspan, deep_cpspan_paper.yaml]
