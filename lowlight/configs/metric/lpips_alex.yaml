_target_: lowlight.evaluation.metrics.perceptual.LPIPS
backbone: alex
lpips: alex
title: LPIPS-alex
better: lower
digits: 3
order: 5
in_validation: false
