_target_: lowlight.evaluation.metrics.fidelity.SSIM
gt_mean: true
title: SSIM (GT mean)
better: higher
digits: 3
order: 7
in_validation: false
