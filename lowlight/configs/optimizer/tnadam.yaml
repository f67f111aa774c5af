defaults:
  - rule/stnadam@_here_
  - estimator: full
  - _self_

name: tnadam
lr: 0.1
