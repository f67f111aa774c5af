# @package _global_
# The paper's six optimizers as the paper has them: plain coordinates, a constant learning rate, restarts on all pairs.
defaults: [cpu@budget, _self_]

budget:
  name: cpu_long
  experiment: table_long
  gradients: 2000
  validations: 5
  probes: 0
  trial_steps: 300
optimizers: [sgd, sadam, snadam, stnadam_sgd, stnadam_saga, stnadam_sarah]
ablations: null

tuning:
  rates:
    stnadam_sarah: [0.01, 0.03, 0.1]
