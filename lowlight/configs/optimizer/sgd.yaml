defaults:
  - estimator: sgd
  - _self_

name: sgd
_target_: lowlight.optim.ProxSGD
lr: 0.03
prox: null
