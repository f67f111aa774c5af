name: cpu
seeds: [0, 1, 2]
experiment: cpu
gradients: 1000  # of fine-tuning, for each row
validations: 4
trial_steps: 200
crop_to: null    # a side in pixels: only the most detailed such square of each pair is used
max_pairs: null  # of the training pairs
rates:           # the winners of `lowlight tune`, from results/cpu/trials.csv; null where that is the optimizer's own
  sgd: null
  sadam: null
  snadam: 0.3
  stnadam_saga: null
  stnadam_sarah: 0.03
  adam: null
