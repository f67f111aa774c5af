"""Training under Lightning: the module, its stages and schedules, checkpoints, ranks and launching."""
