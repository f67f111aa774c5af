_target_: lowlight.evaluation.metrics.colour.delta_e
title: CIEDE2000
better: lower
digits: 2
order: 8
in_validation: false
