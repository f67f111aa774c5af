_target_: lowlight.training.schedules.WarmupStableDecay
decay: 0.2  # the last part of the budget, over which the rate falls to 0
