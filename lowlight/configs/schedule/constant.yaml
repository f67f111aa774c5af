_target_: lowlight.training.schedules.Constant
