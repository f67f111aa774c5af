# @package _global_
model:
  _target_: lowlight.models.RetinexPlus
  channels: 32
  revision: 2
first_stage: finetune  # it learns end to end, in one stage
