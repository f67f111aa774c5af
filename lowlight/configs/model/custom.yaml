# Any nn.Module from images to images, as in: model=custom model._target_=mynet.Net model.width=16
_target_: ???
