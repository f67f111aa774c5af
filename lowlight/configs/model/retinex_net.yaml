_target_: lowlight.models.RetinexNet
channels: 64
denoise_radius: 3  # of the guided filter on the reflectance; 0 turns it off
denoise_eps: 1e-4
