# @package _global_
# A narrow network on darkened sample photos: a few minutes on two cores, and nothing to download.
defaults:
  - override /data: samples

name: demo
lpips: none
model:
  channels: 24
data:
  batch_size: 8
  crop: 48
stages:
  decompose: {gradients: 300}
  enhance: {gradients: 300}
  finetune: {gradients: 500, validations: 2}
