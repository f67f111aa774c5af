defaults:
  - estimator: svrg
  - _self_

name: vrsga
_target_: lowlight.optim.EnvelopeSGD
lr: 0.01
prox: null
smoothing: 0.1
estimator:
  replacement: true
