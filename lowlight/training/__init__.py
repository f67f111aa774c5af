"""The three stages under Lightning: settings, ranks, checkpoints and the run folder."""
