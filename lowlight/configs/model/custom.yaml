# Any nn.Module from pictures to pictures, as in: model=custom model._target_=mynet.Net model.width=16
_target_: ???
