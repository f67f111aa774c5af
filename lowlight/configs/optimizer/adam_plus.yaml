# Adam, tuned for Retinex+.
defaults: [adam, _self_]

lr: 4e-3
betas: [0.9, 0.99]
