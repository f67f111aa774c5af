# The update rule that the stnadam_* optimizers share.
_target_: lowlight.optim.STNAdam
betas: [0.7, 0.999]
eps: 1e-8
prox: null
gamma: [0.7, 0.95]
mix: [0.5775, 0.8225]
lr_ratio: [0.5, 1.0]
intervals: null
seed: ${seed}
