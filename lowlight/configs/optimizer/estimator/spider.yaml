_target_: lowlight.optim.SPIDER
period: 20
