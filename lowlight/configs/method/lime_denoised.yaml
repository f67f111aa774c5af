_target_: lowlight.classical.lime.LIME
noise: 10.0
