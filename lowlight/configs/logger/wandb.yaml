_target_: lightning.pytorch.loggers.WandbLogger
save_dir: RUN_DIR
project: lowlight
offline: false
resume_with: id  # the argument that takes the logger's earlier version when the run resumes
