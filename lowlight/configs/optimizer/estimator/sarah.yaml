_target_: lowlight.optim.SARAH
p: 0.05
max_period: 20  # steps between restarts at most
