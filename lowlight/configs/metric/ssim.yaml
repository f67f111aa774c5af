_target_: lowlight.evaluation.metrics.fidelity.SSIM
title: SSIM
better: higher
digits: 3
order: 2
