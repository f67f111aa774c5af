defaults:
  - data: lol
  - trainer: single
  - optimizer: stnadam_sarah
  - loss: lr3m
  - optimizer@stages.decompose.optimizer: adam
  - optimizer@stages.enhance.optimizer: adam
  - loss@stages.decompose.loss: decomposition
  - loss@stages.enhance.loss: enhancement
  - _self_
  - model: retinex_net
  - experiment: ${default_experiment:}  # paper where there is a GPU, otherwise cpu
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

name: ???          # the experiment's
seed: 0
run_dir: null      # by default runs/<name>-<optimizer>-seed<seed>-<hash of the settings and the data>
weights: null      # a .safetensors file to start from
first_stage: null  # by default decompose, or finetune if weights are given
precision: auto    # bfloat16 where the hardware has units for it, otherwise float32
lpips: vgg         # vgg, alex or none
score_on: test     # validation while tuning, so that the test set chooses nothing

logging:
  every_steps: 10
  checkpoint_seconds: 60  # 0 saves after every step

stages:
  decompose:
    trains: decom_net
    gradients: ???   # the budget in mini-batch gradients; 0 skips the stage
    batch_size: ${data.batch_size}
    crop: ${data.crop}
    warmup: 20       # steps
    tolerance: 1e-6  # of STNAdam's stop rule
    validations: 0   # evenly spaced over the budget, the last at its end
    makes_pictures: false  # Enhance-Net is still untrained, so a blank output is no sign of collapse
    optimizer:
      lr: 5e-4
  enhance:
    trains: enhance_net
    gradients: ???
    batch_size: ${data.batch_size}
    crop: ${data.crop}
    warmup: 20
    tolerance: 1e-6
    validations: 1
    makes_pictures: true
    optimizer:
      lr: 5e-4
  finetune:
    trains: null  # all of the model
    gradients: ???
    batch_size: ${data.batch_size}
    crop: ${data.crop}
    warmup: 20
    tolerance: 1e-6
    validations: 1
    makes_pictures: true
    optimizer: ${optimizer}
    loss: ${loss}

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: runs/sweeps/${now:%Y-%m-%d_%H-%M-%S}
    subdir: .
  job:
    name: lowlight
    chdir: false
