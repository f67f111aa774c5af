_target_: lowlight.classical.lime.LIME
noise: 25.0
