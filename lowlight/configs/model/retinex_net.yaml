# @package _global_
defaults:
  - override /optimizer: stnadam_sarah
  - override /loss: lr3m

first_stage: null  # all three stages
model:
  _target_: lowlight.models.RetinexNet
  channels: 64
  denoise_radius: 3  # of the guided filter on the reflectance; 0 turns it off
  denoise_eps: 1e-4
  metered: false     # whether the whole picture is first brought to a standard level
