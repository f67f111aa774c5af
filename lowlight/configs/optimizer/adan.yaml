defaults:
  - estimator: sgd
  - _self_

name: adan
_target_: lowlight.optim.Adan
lr: 1e-3
betas: [0.98, 0.92, 0.99]
eps: 1e-8
weight_decay: 0.0
