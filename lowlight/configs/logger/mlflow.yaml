# It logs to the server that MLFLOW_TRACKING_URI or logger.tracking_uri names, or else to mlflow.db in save_dir.
_target_: lowlight.training.loggers.MLflow
save_dir: RUN_DIR/mlflow
experiment_name: lowlight
resume_with: run_id  # the argument that takes the logger's earlier version when the run resumes
