_target_: lowlight.optim.SVRG
period: 30
