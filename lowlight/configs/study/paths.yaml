# @package _global_
study:
  _target_: lowlight.studies.composite.paths.draw_paths
  name: paths

steps: 60
lr: 0.25      # of Adam, NAdam and TNAdam: about the length of a step
nag_lr: 0.08  # times the gradient
