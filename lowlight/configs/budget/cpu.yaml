name: cpu
seeds: [0, 1, 2]
experiment: cpu
gradients: 1000  # of fine-tuning, for each row
validations: 4
trial_gradients: 200
crop_to: null    # a side in pixels: only the most detailed such square of each pair is used
max_pairs: null  # of the training pairs
rates:  # starting points: `lowlight tune` has not been run on them yet
  sgd: 0.03
  sadam: 0.03
  snadam: 0.03
  stnadam_saga: 0.03
  stnadam_sarah: 0.01
  adam: 3e-4
