# lowlight/settings/schema.py has every setting's default and meaning. This file chooses the parts.
defaults:
  - trainer: single
  - logger: tensorboard
  - optimizer: adamw
  - loss: supervised
  - schedule: auto
  - optimizer@stages.decompose.optimizer: adam_start
  - optimizer@stages.enhance.optimizer: adam_start
  - loss@stages.decompose.loss: decomposition
  - loss@stages.enhance.loss: enhancement
  - schedule@stages.decompose.schedule: auto
  - schedule@stages.enhance.schedule: auto
  - _self_
  - model: retinex_net  # which chooses its own optimizer and loss
  - data: lol
  - experiment: cpu     # or paper, if the run has a GPU
  - optional combination: ${experiment}-${optimizer}
  - optional combination/loss: ${experiment}-${loss}
  - optional combination/model: ${experiment}-${model}
  - optional combination/rate: ${experiment}-${model}-${optimizer}  # the winners of `lowlight tune budget=defaults`
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

stages:  # only Retinex-Net takes the first two
  decompose:
    trains: decom_net
    validations: 0
    makes_pictures: false  # Enhance-Net is still untrained
  enhance:
    trains: enhance_net
  finetune:
    trains: null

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
