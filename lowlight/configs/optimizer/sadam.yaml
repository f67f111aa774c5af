defaults:
  - estimator: sgd
  - _self_

name: sadam
_target_: lowlight.optim.SAdam
lr: 0.1
betas: [0.7, 0.999]
eps: 1e-8
prox: null
