_target_: lowlight.optim.MiniBatch
