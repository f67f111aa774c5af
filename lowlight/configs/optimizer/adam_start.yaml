# Adam, for Retinex-Net's first two stages.
defaults: [adam, _self_]

lr: 5e-4
