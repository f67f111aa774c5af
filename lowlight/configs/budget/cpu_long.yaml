# @package _global_
# The paper's six optimizers as the paper has them: plain coordinates, a constant learning rate, restarts on all pairs.
defaults: [cpu@budget, _self_]

budget:
  name: cpu_long
  experiment: table_long
  gradients: 2000
  validations: 7  # so that the others' first comes after about as many steps as SARAH takes in all
  probes: 0
  trial_steps: 300
  rates: {sgd: 0.01, sadam: 0.03, snadam: 0.03, stnadam_saga: 0.03, stnadam_sarah: 0.01}  # from results/cpu_long/trials.csv
optimizers: [sgd, sadam, snadam, stnadam_sgd, stnadam_saga, stnadam_sarah]
ablations: null

tuning:
  rates:
    stnadam_sarah: [0.01, 0.03, 0.1]
