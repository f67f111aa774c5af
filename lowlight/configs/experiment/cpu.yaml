# @package _global_
# About 40 minutes on two cores. Small crops buy many more steps, and validate about as well as larger ones.
name: cpu
data:
  crop: 32
stages:
  decompose: {gradients: 2000, batch_size: 8}
  enhance: {gradients: 1200, batch_size: 8}
  finetune: {gradients: 6000}
