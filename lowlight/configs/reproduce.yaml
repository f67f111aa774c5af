defaults:
  - _self_
  - budget: cpu  # or paper, where there is a GPU

run_dir: runs/reproduce-${budget.name}
data:
  root: null
lpips: vgg
seeds: ${budget.seeds}
only: []       # patterns of the cells to run, as in 'only=[methods/*,seed0/*]'; by default all
overrides: []  # for every training run, as in 'overrides=["precision=float32"]'
jobs: 1        # cells at once on this machine, dealt out over its GPUs
slurm: {}      # submitit's settings, as in slurm.timeout_min=240; with any, each cell is a SLURM job

showcase: {Wardrobe: "146", Doll: "493"}  # the test pictures of Table 3 and the figures
noise: {sigma: 5.0, seed: 0}              # Gaussian, in gray levels, added to Table 3's inputs

methods: [input, npe, dehz, lime, lime_denoised, lr3m]
optimizers: [sgd, sadam, snadam, stnadam_sgd, stnadam_saga, stnadam_sarah, adam]
same_rate: {stnadam_sgd: sadam}  # they share their x track

ablations:  # of STNAdam-SARAH, on seed 0
  x_track: [optimizer.gamma=1, optimizer.mix=1, optimizer.lr_ratio=1]  # which make x~ equal x
  literal_intervals:
    - optimizer.intervals={_target_:lowlight.optim.PaperIntervals,smoothness:1,weak_convexity:0,s:1,energy_weight:1000,variance:1}
  equal_steps: [stages.finetune.counts=steps]
  no_priors: [loss.weights.l_half=0, loss.weights.nuclear=0]

tuning:  # for `lowlight tune`
  weights: null     # the trials' start; by default seed 0's first two stages are trained
  min_colour: 0.75  # a trial whose pictures have less of their references' colour is not chosen
  rates:
    sgd: [0.003, 0.01, 0.03, 0.1]
    sadam: [0.01, 0.03, 0.1, 0.3]
    snadam: [0.01, 0.03, 0.1, 0.3]
    stnadam_saga: [0.01, 0.03, 0.1, 0.3]
    stnadam_sarah: [0.01, 0.03, 0.1, 0.3]
    adam: [3e-5, 1e-4, 3e-4, 1e-3]
