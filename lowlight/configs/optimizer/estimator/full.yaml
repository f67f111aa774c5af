_target_: lowlight.optim.FullGradient
