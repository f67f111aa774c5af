defaults:
  - rule/stnadam@_here_
  - estimator: spider
  - _self_

name: stnadam_spider
lr: 0.01
