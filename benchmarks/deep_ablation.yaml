# What each part of cpspan adds, and what the GANs add to three other methods.
#
#     imvc bench benchmarks/deep_ablation.yaml -o results/deep-ablation
data:
  - {files: [$IMVC_DATA/suite/handwritten.npz], masks: true}
  - {files: [$IMVC_DATA/suite/msrc.npz], masks: true}
  - {files: [$IMVC_DATA/suite/bdgp.npz], masks: true}
methods:
  - cpspan
  - {method: cpspan, name: cpspan without prototype alignment, set: {prototype_weight: 0}}
  - {method: cpspan, name: cpspan without sample alignment, set: {sample_weight: 0}}
  - {method: cpspan, name: cpspan without alignment, set: {sample_weight: 0, prototype_weight: 0}}
  - {method: cpspan, name: cpspan with mean fill, set: {completion: mean-fill}}
  - aimc
  - {method: aimc, name: aimc without its GAN, set: {adversarial_weight: 0}}
  - pmvc-cgan
  - {method: pmvc-cgan, name: pmvc-cgan without its GAN, set: {adversarial_weight: 0}}
  - vigan
  - method: vigan
    name: vigan without its GAN
    set: {adversarial_weight: 0, cycle_weight: 0, adversarial_epochs: 0}
