# It proves a set-up, and its scores mean nothing.
defaults: [cpu, _self_]

name: smoke
seeds: [0]
experiment: smoke
gradients: 12
validations: 2
trial_steps: 4
crop_to: 96
max_pairs: 20
