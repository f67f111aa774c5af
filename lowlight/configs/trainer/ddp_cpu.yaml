accelerator: cpu
devices: 2
