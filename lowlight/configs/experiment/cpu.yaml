# @package _global_
# About 45 minutes on two cores.
data:
  crop: 48
stages:
  decompose: {gradients: 500}
  enhance: {gradients: 1000}
  finetune: {gradients: 4000, validations: 2}
