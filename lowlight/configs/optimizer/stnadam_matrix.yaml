defaults:
  - estimator: sgd
  - _self_

name: stnadam_matrix
_target_: lowlight.optim.MatrixSTNAdam
lr: 6e-3
betas: [0.9, 0.9]
eps: 1e-8
weight_decay: 0.0
warmup: 50
forgetting: 12.0
prox: null
metric:
  _target_: lowlight.optim.metrics.Eigenbasis
schedule: lowlight.training.schedules.Constant  # what schedule=auto means for it
