# @package _global_
# About 45 minutes on two cores.
name: cpu
data:
  crop: 32
stages:
  decompose: {gradients: 500}
  enhance: {gradients: 1000}
  finetune: {gradients: 4000, validations: 2}
