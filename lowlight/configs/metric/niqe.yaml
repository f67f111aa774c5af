_target_: lowlight.evaluation.metrics.niqe.niqe
title: NIQE
better: lower
digits: 2
order: 10
in_validation: false
