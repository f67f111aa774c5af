_target_: lowlight.evaluation.metrics.colour.chroma
title: chroma
digits: 2
order: 9
