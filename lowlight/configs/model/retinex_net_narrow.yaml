# @package _global_
defaults: [retinex_net, _self_]

model:
  channels: 24
