_target_: lowlight.evaluation.metrics.perceptual.LPIPS
backbone: vgg
lpips: vgg
title: LPIPS-vgg
better: lower
digits: 3
order: 4
in_validation: false
