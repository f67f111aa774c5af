# Cosine, unless the optimizer's own file names another.
_target_: ${oc.select:..optimizer.schedule,lowlight.training.schedules.Cosine}
