defaults:
  - rule/stnadam@_here_
  - estimator: sgd
  - _self_

name: stnadam_sgd
lr: 0.1
