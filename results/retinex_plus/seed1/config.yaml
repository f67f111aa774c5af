format_version: 3
name: plus
seed: 1
run_dir: runs/seed1
weights: null
steps: null
epochs: null
accumulate: 1
ema: null
first_stage: finetune
precision: auto
compile: false
deterministic: false
lpips: vgg
metrics: null
score_on: test
model:
  _target_: lowlight.models.RetinexPlus
  channels: 16
  revision: 4
  blocks:
  - 1
  - 2
  - 2
  dropout: 0.2
output_key: null
loss:
  _target_: lowlight.losses.MeteredLoss
  weights:
    fidelity: 0.0
    l_half: 0.0
    nuclear: 0.0
    gradient: 0.0
    pixel: 0.0
    ssim: 3.0
    colour: 2.0
    absolute: 6.0
    perceptual: 0.0
    tone: 3.0
    lift: 0.5
    need: 0.6
    scene: 1.0
  pixel_power: 0.25
  l_half_smoothing: 0.001
  nuclear_smoothing: 0.1
  groups:
    _target_: lowlight.losses.patches.PatchGroups
    size: 6
    members: 16
    grid: 4
    search: 9
  perceptual_share: 0.25
optimizer:
  name: stnadam_matrix
  estimator:
    _target_: lowlight.optim.MiniBatch
  _target_: lowlight.optim.MatrixSTNAdam
  lr: 0.003
  betas:
  - 0.9
  - 0.9
  eps: 1.0e-08
  weight_decay: 0.05
  warmup: 50
  forgetting: 12.0
  prox: null
  metric:
    _target_: lowlight.optim.metrics.Eigenbasis
  schedule: lowlight.training.schedules.Constant
schedule:
  _target_: lowlight.training.schedules.Constant
data:
  root: LOL
  validation: null
  test: null
  batch_size: 24
  crop: 48
  hold_crops: 1
  held_out: 0.0
  memory_gb: 1.0
  workers: 4
  variations: {}
  relighting:
    well_lit: 0.16
    dimmed: 0.08
    backlit: 0.05
    night: 0.05
    flat: 0.17
    portrait: 0.06
    photos: 0.85
    cluttered: 0.15
    compressed: 0.25
    deep_shadows: 0.08
  photos: photos
  augment:
    flip: true
    rotate: true
    mixup: 0.0
    mixup_probability: 1.0
    transform: null
  source:
    _target_: lowlight.data.lol.lol_or_root
    root: LOL
    download_dir: data
    url: https://huggingface.co/datasets/geekyrakshit/LoL-Dataset/resolve/main/lol_dataset.zip
    sha256: 419fddc48958cd0f5599939ee0248852a37ceb8bb738c9b9525e95b25a89de9a
stages:
  decompose:
    trains: decom_net
    gradients: 0
    counts: gradients
    batch_size: 24
    crop: 48
    optimizer:
      name: adam
      estimator:
        _target_: lowlight.optim.MiniBatch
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
    schedule:
      _target_: lowlight.training.schedules.Cosine
    late: null
    progressive: null
    mosaic: null
    warmup: 20
    clip: null
    tolerance: 1.0e-06
    validations: 0
    probes: 0
    makes_pictures: false
  enhance:
    trains: enhance_net
    gradients: 0
    counts: gradients
    batch_size: 24
    crop: 48
    optimizer:
      name: adam
      estimator:
        _target_: lowlight.optim.MiniBatch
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
    schedule:
      _target_: lowlight.training.schedules.Cosine
    late: null
    progressive: null
    mosaic: null
    warmup: 20
    clip: null
    tolerance: 1.0e-06
    validations: 1
    probes: 0
    makes_pictures: true
  finetune:
    trains: null
    gradients: 26000
    counts: gradients
    batch_size: 24
    crop: 48
    optimizer:
      name: stnadam_matrix
      estimator:
        _target_: lowlight.optim.MiniBatch
      _target_: lowlight.optim.MatrixSTNAdam
      lr: 0.003
      betas:
      - 0.9
      - 0.9
      eps: 1.0e-08
      weight_decay: 0.05
      warmup: 50
      forgetting: 12.0
      prox: null
      metric:
        _target_: lowlight.optim.metrics.Eigenbasis
      schedule: lowlight.training.schedules.Constant
    loss:
      _target_: lowlight.losses.MeteredLoss
      weights:
        fidelity: 0.0
        l_half: 0.0
        nuclear: 0.0
        gradient: 0.0
        pixel: 0.0
        ssim: 3.0
        colour: 2.0
        absolute: 6.0
        perceptual: 0.0
        tone: 3.0
        lift: 0.5
        need: 0.6
        scene: 1.0
      pixel_power: 0.25
      l_half_smoothing: 0.001
      nuclear_smoothing: 0.1
      groups:
        _target_: lowlight.losses.patches.PatchGroups
        size: 6
        members: 16
        grid: 4
        search: 9
      perceptual_share: 0.25
    schedule:
      _target_: lowlight.training.schedules.Constant
    late:
      share: 0.2
      crop: 64
      weights: {}
    progressive: null
    mosaic: null
    warmup: 0
    clip: 1.0
    tolerance: 1.0e-06
    validations: 4
    probes: 0
    makes_pictures: true
trainer:
  accelerator: auto
  devices: 1
  num_nodes: 1
  timeout: 600
  max_steps: null
  max_time: null
  deterministic: null
  benchmark: null
  detect_anomaly: false
  profiler: null
  enable_progress_bar: true
  enable_model_summary: false
logging:
  every_steps: 10
  checkpoint_seconds: 60.0
logger:
  _target_: lightning.pytorch.loggers.TensorBoardLogger
  save_dir: RUN_DIR
  name: tensorboard
  version: ''
  default_hp_metric: false
config_dirs: []
callbacks: {}
release: 0.7.0
given:
- data.held_out
- data.photos
- data.root
- experiment=plus
- run_dir
- seed
fingerprints:
  data: 2341ca9fe74f3c68d4976a867bb8ec03f06409dba506fe2aaca63d2dd2076db4
  listed:
  - 485
  - 0
  - 15
  weights: null
  code: {}
  photos: e7c1c2a01541d14649127cd09013a5228a0e918b779150376e1cbc2affacd290
split_rule: 3
