defaults: [lasso, _self_]

name: scad_regression
penalty:
  _target_: lowlight.optim.prox.SCAD
