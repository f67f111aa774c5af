# @package _global_
defaults:
  - override /optimizer: stnadam_sarah
  - override /loss: lr3m

model:
  _target_: lowlight.models.RetinexPlus
  channels: 16
  revision: 4
