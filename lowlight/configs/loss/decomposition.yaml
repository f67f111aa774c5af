_target_: lowlight.losses.DecompositionLoss
weights:
  reconstruction: 1.0
  mutual: 0.001
  smoothness: 0.1
  equal_reflectance: 0.01
