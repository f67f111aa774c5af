# @package _global_
# A narrow network on darkened sample photos: a few minutes on two cores, and nothing to download.
defaults:
  - override /model: retinex_net_narrow
  - override /data: samples

name: demo
lpips: none
data:
  batch_size: 8
  crop: 32
stages:
  decompose: {gradients: 600}
  enhance: {gradients: 300}
  finetune: {gradients: 800, validations: 2}
