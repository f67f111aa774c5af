# One of torch's, as in: schedule=torch schedule._target_=torch.optim.lr_scheduler.StepLR schedule.step_size=500
_target_: ???
