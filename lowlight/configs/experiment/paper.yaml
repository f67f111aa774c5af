# @package _global_
# The paper's batch and crop, and the 9,200 steps a stage that the public Retinex-Net weights had. For a GPU.
name: paper
stages:
  decompose: {gradients: 9200}
  enhance: {gradients: 9200, validations: 4}
  finetune: {gradients: 30000, validations: 20}
