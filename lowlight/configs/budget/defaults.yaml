# @package _global_
# For `lowlight tune` alone: each optimizer's rate in the last stage of the default experiment, under its own schedule.
defaults: [cpu@budget, _self_]

budget:
  name: defaults
  experiment: cpu
  probes: 0
  trial_steps: 100
  constant_rate: []
optimizers:
  [stnadam_sarah, stnadam_saga, stnadam_sgd, stnadam_svrg, stnadam_spider, tnadam, stnadam_matrix,
   sgd, sadam, snadam, adam, adamw, adan, mbsga, vrsga]
tuning:
  extra_rates: 2
  rates:  # lower than the tables', since this start is nearly trained
    stnadam_sarah: &low [0.001, 0.003, 0.01]
    stnadam_spider: *low
    stnadam_svrg: *low
    tnadam: *low
    sgd: *low
    mbsga: *low
    vrsga: *low
    sadam: &high [0.003, 0.01, 0.03]
    snadam: *high
    stnadam_saga: *high
    adam: &adam [1e-5, 3e-5, 1e-4]
    adamw: *adam
    adan: [3e-5, 1e-4, 3e-4]
    stnadam_matrix: [1e-4, 3e-4, 1e-3]
