# L1 + (1 - SSIM) against the reference. It suits any model.
_target_: lowlight.losses.Loss
weights:
  l1: 1.0
  ssim: 1.0
terms:
  l1: {_target_: torch.nn.L1Loss}
  ssim: {_target_: lowlight.losses.similarity.Dissimilarity}
