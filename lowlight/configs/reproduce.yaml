defaults:
  - _self_
  - budget: cpu_long  # or paper, where there is a GPU

run_dir: runs/reproduce-${budget.name}
data:
  root: null
lpips: vgg
device: auto   # for networks and LPIPS; classical methods run on the CPU
seeds: ${budget.seeds}
only: []       # patterns of the cells to run, as in 'only=[methods/*,seed0/*]'; by default all
overrides: []  # for every training run, as in 'overrides=["precision=float32"]'
deterministic: true  # or rows that share their x track would drift apart on a GPU
jobs: 1        # cells at once on this machine, dealt out over its GPUs
slurm: {}      # submitit's settings, as in slurm.timeout_min=240; with any, each cell is a SLURM job

showcase: {Wardrobe: "146", Doll: "493"}  # the test images of Table 3 and the figures
noise: {sigma: 5.0, seed: 0}              # Gaussian, in gray levels, added to Table 3's inputs

methods:
  [input, npe, dehz, lime, lime_denoised, lr3m,
   lr3m_sgd, lr3m_sadam, lr3m_snadam, lr3m_stnadam_sgd, lr3m_stnadam_saga, lr3m_stnadam_sarah]
optimizers: [sgd, sadam, snadam, stnadam_sgd, stnadam_saga, stnadam_sarah, adam, stnadam_matrix]
same_rate: {stnadam_sgd: sadam}  # they share their x track
probed: [stnadam_sgd, stnadam_saga, stnadam_sarah, held_sgd, held_saga, held_sarah]  # rows whose estimator's error is measured

ablations:  # on seed 0
  held_sgd: &held [data.hold_crops=1000000000]  # which makes f the fixed finite sum that the paper assumes
  held_saga: *held
  held_sarah: *held
  literal_intervals:
    - optimizer.intervals={_target_:lowlight.optim.PaperIntervals,smoothness:1,weak_convexity:0,s:1,energy_weight:1000,variance:1}
  no_priors: [loss.weights.l_half=0, loss.weights.nuclear=0]
ablated: {held_sgd: stnadam_sgd, held_saga: stnadam_saga}  # the rest are of STNAdam-SARAH

tuning:  # for `lowlight tune`
  weights: null     # the trials' start; by default seed 0's first two stages are trained
  min_colour: 0.8   # a trial whose images have less of their references' chroma is not chosen
  overrides: []     # for the trials and their start alone, as in a narrower network
  variants: {}      # by optimizer: further sets of overrides, each with a search of its own
  extra_rates: 3    # at most, for an optimizer whose best rate is at the edge of these
  rates:
    sgd: [0.003, 0.01, 0.03]
    sadam: [0.01, 0.03, 0.1]
    snadam: [0.01, 0.03, 0.1]
    stnadam_saga: [0.01, 0.03, 0.1]
    stnadam_sarah: [0.003, 0.01, 0.03]
    adam: [1e-4, 3e-4, 1e-3]
    stnadam_matrix: [3e-4, 1e-3, 3e-3]
