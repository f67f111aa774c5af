# @package _global_
# Retinex+, as its shipped weights were trained.
defaults:
  - override /model: retinex_plus
  - override /optimizer: stnadam_matrix
  - override /loss: metered

name: plus
model: {blocks: [1, 2, 2], dropout: 0.2}
data:
  batch_size: 24
  crop: 48
  relighting:
    well_lit: 0.16
    dimmed: 0.08
    backlit: 0.05
    night: 0.05
    flat: 0.17
    portrait: 0.06
    photos: 0.85
    cluttered: 0.15
    compressed: 0.25
    deep_shadows: 0.08
stages:
  finetune:
    gradients: 26000
    warmup: 0  # the optimizer has its own
    clip: 1.0
    validations: 4
    late: {share: 0.2, crop: 64}

cases:
  tuned:  # for a long run of the restorer, which has no normalisation to keep it stable
    if: {model: {_target_: lowlight.models.RetinexPlus}}
    optimizers:
      stnadam_matrix: {lr: 3e-3, weight_decay: 0.05}
