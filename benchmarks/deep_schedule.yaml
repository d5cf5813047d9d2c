# The default cpspan beside the paper's architecture and schedule, which takes minutes.
#
#     imvc bench benchmarks/deep_schedule.yaml -o results/deep-schedule
data:
  - files: [$IMVC_DATA/suite/handwritten.npz]
    masks: true
methods: [cpspan, deep_cpspan_paper.yaml]
repeats: 1
