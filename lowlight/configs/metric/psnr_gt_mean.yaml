_target_: lowlight.evaluation.metrics.fidelity.PSNR
gt_mean: true
title: PSNR (GT mean)
better: higher
digits: 2
order: 6
in_validation: false
