# Needs no reference.
_target_: lowlight.losses.ZeroReferenceLoss
weights:
  exposure: 1.0
  structure: 1.0
  colour: 0.2
  smoothness: 1.0
level: 0.5  # the mean level to aim for
