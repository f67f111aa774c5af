# The exact solver, which needs a smaller alpha.
_target_: lowlight.classical.lime.LIME
exact: true
alpha: 0.02
