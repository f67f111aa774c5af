defaults:
  - rule/stnadam@_here_
  - estimator: svrg
  - _self_

name: stnadam_svrg
lr: 0.1
