_target_: lowlight.losses.EnhancementLoss
weights:
  reconstruction: 1.0
  smoothness: 3.0
