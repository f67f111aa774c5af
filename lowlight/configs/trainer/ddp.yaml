# One process for each GPU.
defaults: [single, _self_]

devices: auto
