# The sped-up solver, with the settings of the authors' demo.
_target_: lowlight.classical.lime.LIME
alpha: 0.15
sigma: 2.0
gamma: 0.8
