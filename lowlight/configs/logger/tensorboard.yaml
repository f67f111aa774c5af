_target_: lightning.pytorch.loggers.TensorBoardLogger
save_dir: RUN_DIR
name: tensorboard
version: ""
default_hp_metric: false
