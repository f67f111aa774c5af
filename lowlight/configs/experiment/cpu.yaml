# @package _global_
# About half an hour on one core with bfloat16 units. Small crops buy many more steps, and validate about as well as larger ones.
# combination/ adds Retinex-Net's meter, the loss's colour term and each optimizer's rate.
# Its second stage trains both networks on the last stage's loss, since Decom-Net's own never teaches it to denoise.
defaults:
  - override /optimizer@stages.decompose.optimizer: matrix_start
  - override /optimizer@stages.enhance.optimizer: matrix_start
  - override /loss@stages.enhance.loss: lr3m_colour

name: cpu
data:
  crop: 32
stages:
  decompose: {gradients: 300, batch_size: 8, warmup: 0}
  enhance: {gradients: 4500, batch_size: 8, warmup: 0, trains: null}
  finetune: {gradients: 4000}
