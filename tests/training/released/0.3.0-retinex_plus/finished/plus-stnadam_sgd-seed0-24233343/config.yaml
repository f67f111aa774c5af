format_version: 1
data:
  root: pairs
  batch_size: 4
  crop: 32
  hold_crops: 1
  held_out: 0.06
  memory_gb: 1.0
  workers: 4
  source:
    _target_: lowlight.data.lol.lol_or_root
    root: pairs
    download_dir: data
    url: https://huggingface.co/datasets/geekyrakshit/LoL-Dataset/resolve/main/lol_dataset.zip
    sha256: 419fddc48958cd0f5599939ee0248852a37ceb8bb738c9b9525e95b25a89de9a
  variations:
    well_lit: 0.08
    dimmed: 0.03
    backlit: 0.05
    compressed: 0.06
trainer:
  accelerator: auto
  devices: 1
  num_nodes: 1
  timeout: 600
optimizer:
  _target_: lowlight.optim.STNAdam
  betas:
  - 0.7
  - 0.999
  eps: 1.0e-08
  prox: null
  gamma:
  - 0.7
  - 0.95
  mix:
  - 0.5775
  - 0.8225
  lr_ratio:
  - 0.5
  - 1.0
  intervals: null
  seed: 0
  estimator:
    _target_: lowlight.optim.MiniBatch
  name: stnadam_sgd
  lr: 0.6
loss:
  _target_: lowlight.losses.MatchedLoss
  weights:
    fidelity: 0.0
    l_half: 0.0
    nuclear: 0.0
    gradient: 0.0
    pixel: 1.5
    ssim: 6.0
    detail: 6.0
  pixel_power: 0.25
  l_half_smoothing: 0.001
  nuclear_smoothing: 0.1
  groups:
    _target_: lowlight.losses.patches.PatchGroups
    size: 6
    members: 16
    grid: 4
    search: 9
stages:
  decompose:
    optimizer:
      estimator:
        _target_: lowlight.optim.MiniBatch
      name: adam
      _target_: torch.optim.Adam
      lr: 0.0005
      betas:
      - 0.9
      - 0.999
      eps: 1.0e-08
    loss:
      _target_: lowlight.losses.DecompositionLoss
      weights:
        reconstruction: 1.0
        mutual: 0.001
        smoothness: 0.1
        equal_reflectance: 0.01
    trains: decom_net
    gradients: 0
    batch_size: 4
    crop: 32
    warmup: 20
    tolerance: 1.0e-06
    validations: 0
    makes_pictures: false
  enhance:
    optimizer:
      estimator:
        _target_: lowlight.optim.MiniBatch
      name: adam
      _target_: torch.optim.Adam
      lr: 0.0005
      betas:
      - 0.9
      - 0.999
      eps: 1.0e-08
    loss:
      _target_: lowlight.losses.EnhancementLoss
      weights:
        reconstruction: 1.0
        smoothness: 3.0
    trains: enhance_net
    gradients: 0
    batch_size: 4
    crop: 32
    warmup: 20
    tolerance: 1.0e-06
    validations: 1
    makes_pictures: true
  finetune:
    trains: null
    gradients: 12
    batch_size: 4
    crop: 32
    warmup: 2
    tolerance: 1.0e-06
    validations: 4
    makes_pictures: true
    optimizer:
      _target_: lowlight.optim.STNAdam
      betas:
      - 0.7
      - 0.999
      eps: 1.0e-08
      prox: null
      gamma:
      - 0.7
      - 0.95
      mix:
      - 0.5775
      - 0.8225
      lr_ratio:
      - 0.5
      - 1.0
      intervals: null
      seed: 0
      estimator:
        _target_: lowlight.optim.MiniBatch
      name: stnadam_sgd
      lr: 0.6
    loss:
      _target_: lowlight.losses.MatchedLoss
      weights:
        fidelity: 0.0
        l_half: 0.0
        nuclear: 0.0
        gradient: 0.0
        pixel: 1.5
        ssim: 6.0
        detail: 6.0
      pixel_power: 0.25
      l_half_smoothing: 0.001
      nuclear_smoothing: 0.1
      groups:
        _target_: lowlight.losses.patches.PatchGroups
        size: 6
        members: 16
        grid: 4
        search: 9
    clip: 1.0
name: plus
seed: 0
run_dir: runs/plus-stnadam_sgd-seed0-24233343
weights: null
first_stage: finetune
precision: float32
lpips: none
score_on: test
logging:
  every_steps: 10
  checkpoint_seconds: 60
model:
  _target_: lowlight.models.RetinexPlus
  channels: 2
  revision: 2
fingerprints:
  data: 34459e96e30061f01bd2a2bddc192cd9095f641be99f8355ed26601616a1c4dd
  listed:
  - 9
  - 0
  - 1
  weights: null
