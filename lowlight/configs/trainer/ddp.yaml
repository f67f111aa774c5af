# One process for each GPU.
devices: auto
