name: lasso
_target_: lowlight.studies.composite.problems.regression
file: null  # in LIBSVM's format; by default data drawn as below
samples: 1500
features: 40
nonzero: 6
noise: 0.3
seed: ${seed}
penalty:
  _target_: lowlight.optim.prox.L1
  weight: 0.1
