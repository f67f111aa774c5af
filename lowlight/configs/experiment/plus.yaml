# @package _global_
# Retinex+, as its shipped weights were trained.
defaults:
  - override /model: retinex_plus
  - override /optimizer: adam
  - override /loss: matched

name: plus
optimizer:
  lr: 2e-3
data:
  batch_size: 12
  crop: 48
  variations: {well_lit: 0.1, dimmed: 0.04, backlit: 0.04, compressed: 0.06}
stages:
  decompose: {gradients: 0}
  enhance: {gradients: 0}
  finetune: {gradients: 20000, warmup: 100, validations: 4}
