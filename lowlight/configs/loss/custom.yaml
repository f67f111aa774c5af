# Any class or function of (output, reference), as in: loss=custom loss._target_=torch.nn.L1Loss
_target_: ???
