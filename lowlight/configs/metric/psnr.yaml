_target_: lowlight.evaluation.metrics.fidelity.PSNR
title: PSNR
better: higher
digits: 2
order: 1
