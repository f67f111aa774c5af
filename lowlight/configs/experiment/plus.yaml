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
  batch_size: 16
  crop: 40
  variations: {well_lit: 0.08, dimmed: 0.03, backlit: 0.05, compressed: 0.06}
stages:
  decompose: {gradients: 0}
  enhance: {gradients: 0}
  finetune: {gradients: 16000, warmup: 100, validations: 4}
