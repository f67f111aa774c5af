_target_: lowlight.training.schedules.Cosine
