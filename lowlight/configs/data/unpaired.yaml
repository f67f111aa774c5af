# @package _global_
# Dark photos under data.root, without references.
defaults:
  - override /loss: zero_reference

first_stage: finetune
data:
  source:
    _target_: lowlight.data.layouts.find_unpaired
    root: ${data.root}
