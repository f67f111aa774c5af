_target_: lightning.pytorch.loggers.CSVLogger
save_dir: RUN_DIR
name: csv
