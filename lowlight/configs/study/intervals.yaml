# @package _global_
defaults:
  - override /problem: lasso

study:
  _target_: lowlight.studies.composite.theory.try_intervals
  name: intervals

steps: 3000
