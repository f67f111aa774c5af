_target_: lowlight.optim.SVRG
period: 30
max_pass: 512  # samples in a full pass at most, so that more data does not buy fewer steps
