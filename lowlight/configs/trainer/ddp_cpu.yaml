defaults: [single, _self_]

accelerator: cpu
devices: 2
