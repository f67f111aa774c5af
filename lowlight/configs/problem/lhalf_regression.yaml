defaults: [lasso, _self_]

name: lhalf_regression
penalty:
  _target_: lowlight.optim.prox.LHalf
