defaults:
  - rule/stnadam@_here_
  - estimator: sarah
  - _self_

name: stnadam_sarah
lr: 0.01
