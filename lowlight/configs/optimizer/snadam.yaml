defaults:
  - estimator: sgd
  - _self_

name: snadam
_target_: lowlight.optim.SNAdam
lr: 0.1
betas: [0.7, 0.999]
eps: 1e-8
prox: null
gamma: null  # mu
