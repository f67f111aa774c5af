# Adam as Retinex+ is trained with it.
defaults: [adam, _self_]

lr: 4e-3
betas: [0.9, 0.99]
