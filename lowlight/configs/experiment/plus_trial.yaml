# @package _global_
# A short run of Retinex+, from which each trial of its search changes one thing.
defaults: [plus, _self_]

name: plus_trial
stages:
  finetune: {gradients: 2000, validations: 0, late: null}
