_target_: lowlight.evaluation.metrics.fidelity.SSIM
luma: true
title: SSIM-Y
better: higher
digits: 3
order: 3
