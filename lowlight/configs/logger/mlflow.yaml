# It logs to the server that MLFLOW_TRACKING_URI names, or else into save_dir.
_target_: lightning.pytorch.loggers.MLFlowLogger
save_dir: RUN_DIR/mlruns
experiment_name: lowlight
resume_with: run_id  # the argument that takes the logger's earlier version when the run resumes
