defaults:
  - rule/stnadam@_here_
  - estimator: saga
  - _self_

name: stnadam_saga
lr: 0.1
